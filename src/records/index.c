#include "records/index.h"

#include "records/format.h"

#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Reads a zigzag varint. A malformed one moves *at to the end and gives a value that no length
 * can have, so the next check fails. */
ALWAYS_INLINE int64_t read_varint(const uint8_t **at, const uint8_t *end) {
    const uint8_t *byte = *at;
    if (__builtin_expect(end - byte >= 2, 1)) {
        if (byte[0] < 0x80) {
            *at += 1;
            return km_unzigzag(byte[0]);
        }
        if (byte[1] < 0x80) {
            *at += 2;
            return km_unzigzag((byte[0] & 0x7FU) | (uint64_t)byte[1] << 7);
        }
    }
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && byte < end; shift += 7, byte++) {
        value |= (uint64_t)(*byte & 0x7F) << shift;
        if (*byte < 0x80) {
            *at = byte + 1;
            return km_unzigzag(value);
        }
    }
    *at = end;
    return INT64_MIN;
}

/* Steps over a length and that many bytes. */
ALWAYS_INLINE bool read_field(const uint8_t **at, const uint8_t *end, const uint8_t **field,
                              int32_t *length) {
    int64_t size = read_varint(at, end);
    *field = *at;
    *length = (int32_t)size;
    if (size == -1) return true;
    if ((uint64_t)size > (uint64_t)(end - *at)) return false;
    *at += size;
    return true;
}

ALWAYS_INLINE bool read_header(km_header *header, const uint8_t *end) {
    return read_field(&header->next, end, &header->key, &header->key_length) &&
           header->key_length >= 0 &&
           read_field(&header->next, end, &header->value, &header->value_length);
}

ALWAYS_INLINE bool headers_fill(const uint8_t *at, const uint8_t *end) {
    if (end - at == 1) return *at == 0;
    km_header header = {.next = at};
    int64_t count = read_varint(&header.next, end);
    for (; count > 0; count--)
        if (!read_header(&header, end)) return false;
    return count == 0 && header.next == end;
}

bool km_index_records(const km_batch_view *batch, const uint8_t *data, km_record *index) {
    const uint8_t *at = batch->records;
    const uint8_t *batch_end = at + batch->records_length;
    const bool appended = batch->attributes & KM_ATTRIBUTE_LOG_APPEND_TIME;
    const uint64_t base_time = (uint64_t)(appended ? batch->max_timestamp : batch->base_timestamp);
    const uint64_t time_mask = appended ? 0 : UINT64_MAX;
    const int64_t base_offset = batch->base_offset;
    int64_t last_delta = -1;

    for (km_record *record = index, *last = index + batch->count; record < last; record++) {
        int64_t length = read_varint(&at, batch_end);
        if (length < KM_SMALLEST_RECORD - 1 || length > batch_end - at) return false;
        const uint8_t *end = at + length;
        at++; /* attributes, which are unused */
        record->timestamp_ms = (int64_t)(base_time + ((uint64_t)read_varint(&at, end) & time_mask));

        int64_t delta = read_varint(&at, end);
        if (delta <= last_delta || delta > INT32_MAX) return false;
        last_delta = delta;
        record->offset = (double)(base_offset + delta);

        const uint8_t *field = NULL;
        if (!read_field(&at, end, &field, &record->key_length)) return false;
        record->key_at = (uint32_t)(field - data);
        if (!read_field(&at, end, &field, &record->value_length)) return false;
        record->value_at = (uint32_t)(field - data);
        if (!headers_fill(at, end)) return false;
        at = end;
    }
    return at == batch_end && base_offset + last_delta < batch->next_offset;
}

/* Headers were checked when their record was indexed, so a varint's own end is bound enough. */
static int32_t read_checked_varint(const uint8_t **at) {
    const uint8_t *last = *at;
    while (*last >= 0x80) last++;
    return (int32_t)read_varint(at, last + 1);
}

static int32_t read_checked_field(const uint8_t **at, const uint8_t **field) {
    int32_t length = read_checked_varint(at);
    *field = *at;
    if (length > 0) *at += length;
    return length;
}

int32_t km_headers_start(const km_segment *segment, int32_t index, km_header *header) {
    const km_record *record = &segment->records[index];
    header->next = segment->data + record->value_at;
    if (record->value_length > 0) header->next += record->value_length;
    return read_checked_varint(&header->next);
}

void km_headers_next(km_header *header) {
    header->key_length = read_checked_field(&header->next, &header->key);
    header->value_length = read_checked_field(&header->next, &header->value);
}

int km_headers_find(const km_segment *segment, int32_t index, const char *key, size_t key_length,
                    km_header *found) {
    bool any = false;
    km_header header;
    for (int32_t left = km_headers_start(segment, index, &header); left > 0; left--) {
        km_headers_next(&header);
        if ((size_t)header.key_length == key_length && memcmp(header.key, key, key_length) == 0) {
            *found = header;
            any = true;
        }
    }
    return any;
}
