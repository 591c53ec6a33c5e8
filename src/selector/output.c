#include "selector/output.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { TAIL_BYTES = 16384, LARGEST_TAIL = 1 << 20, WORTH_SHARING = 1024, BATCH_HEADER_ROOM = 64 };

static void append(km_output *output, km_buffer *buffer, uint32_t start, uint32_t end) {
    output->queued += end - start;
    if (output->count) {
        km_segment *last = &output->segments[output->count - 1];
        if (last->buffer == buffer && last->end == start) {
            last->end = end;
            return;
        }
    }
    if (output->count == output->capacity && output->first > output->count / 2) {
        output->count -= output->first;
        memmove(output->segments, output->segments + output->first,
                output->count * sizeof(km_segment));
        output->first = 0;
    } else if (output->count == output->capacity) {
        output->capacity = 2 * output->capacity + 8;
        output->segments = km_reallocate(output->segments, output->capacity * sizeof(km_segment));
    }
    output->segments[output->count++] = (km_segment){km_buffer_retain(buffer), start, end};
}

bool km_output_copy(km_output *output, const void *bytes, size_t length) {
    for (const uint8_t *from = bytes; length;) {
        km_buffer *tail = output->tail;
        if (!tail || tail->length == tail->capacity) {
            km_buffer_release(tail);
            tail = output->tail = km_buffer_new(MAX(TAIL_BYTES, MIN(length, LARGEST_TAIL)));
            if (!tail) return false;
        }
        uint32_t step = MIN(length, tail->capacity - tail->length);
        memcpy(tail->data + tail->length, from, step);
        append(output, tail, tail->length, tail->length + step);
        tail->length += step;
        from += step;
        length -= step;
    }
    return true;
}

bool km_output_share(km_output *output, km_buffer *chain) {
    for (km_buffer *buffer = chain; buffer; buffer = buffer->next) {
        uint32_t copied = buffer == chain ? BATCH_HEADER_ROOM : 0;
        if (buffer->length < WORTH_SHARING) copied = buffer->length;
        if (!km_output_copy(output, buffer->data, copied)) return false;
        if (copied < buffer->length) append(output, buffer, copied, buffer->length);
    }
    return true;
}

int km_output_peek(const km_output *output, struct iovec *pieces, int limit) {
    int count = 0;
    for (size_t i = output->first; i < output->count && count < limit; i++) {
        const km_segment *segment = &output->segments[i];
        pieces[count++] =
            (struct iovec){segment->buffer->data + segment->start, segment->end - segment->start};
    }
    return count;
}

void km_output_advance(km_output *output, size_t length) {
    output->written += length;
    while (length) {
        km_segment *segment = &output->segments[output->first];
        uint32_t step = MIN(length, segment->end - segment->start);
        segment->start += step;
        length -= step;
        if (segment->start < segment->end) return;
        km_buffer_release(segment->buffer);
        output->first++;
    }
    if (output->first < output->count) return;
    output->first = output->count = 0;
    km_buffer_release(output->tail);
    output->tail = NULL;
}

void km_output_free(km_output *output) {
    km_output_advance(output, output->queued - output->written);
    free(output->segments);
    *output = (km_output){0};
}
