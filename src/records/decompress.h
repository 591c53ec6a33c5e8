/* Undoes the four codecs, in the framings that Kafka's clients write. */
#ifndef KM_RECORDS_DECOMPRESS_H
#define KM_RECORDS_DECOMPRESS_H

#include "records/format.h"
#include "records/reader_api.h"

/* Appends at most `limit` bytes to *output, an unshared buffer or NULL, which it may replace with a
 * larger one. The buffer stays the caller's, and on failure keeps its length. */
enum km_read_status km_decompress(enum km_codec codec, const uint8_t *input, size_t length,
                                  size_t limit, km_buffer **output);

#endif
