/* The bytes that a stream has yet to write. Small pieces are copied together; large ones are
 * written from the buffers that already hold them. */
#ifndef KM_SELECTOR_OUTPUT_H
#define KM_SELECTOR_OUTPUT_H

#include "base/api.h"

#include <sys/uio.h>

typedef struct km_segment {
    km_buffer *buffer;
    uint32_t start, end;
} km_segment;

typedef struct km_output {
    km_segment *segments;
    size_t first, count, capacity;
    km_buffer *tail;          /* where copies go */
    uint64_t queued, written; /* since the stream opened */
} km_output;

/* Both return false when memory has run out, which leaves the output unusable. */
bool km_output_copy(km_output *output, const void *bytes, size_t length);

/* Appends a chain of buffers. Its first bytes, which hold a batch's header, are always copied. */
bool km_output_share(km_output *output, km_buffer *chain);

/* Describes the next bytes in up to `limit` pieces, and returns how many it used. */
int km_output_peek(const km_output *output, struct iovec *pieces, int limit);
void km_output_advance(km_output *output, size_t length);
void km_output_free(km_output *output);

#endif
