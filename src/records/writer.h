/* The batch writer, as the accumulator uses it. What every record passes through is inline. */
#ifndef KM_RECORDS_WRITER_H
#define KM_RECORDS_WRITER_H

#include "records/format.h"
#include "records/writer_api.h"

#include <string.h>

enum { KM_CHUNK_SIZE = 64 << 10, KM_WRITE_AHEAD = 2048, KM_CACHE_LINE = 64 };

static inline km_new_record km_new_record_of(const char *key, int32_t key_length, const char *value,
                                             int32_t value_length, const km_headers *headers,
                                             int64_t timestamp) {
    return (km_new_record){
        .key = key,
        .value = value,
        .key_length = key_length,
        .value_length = value_length,
        .headers = headers ? headers->bytes : NULL,
        .headers_length = headers ? headers->length : 0,
        .header_count = headers ? headers->count : 0,
        .timestamp = timestamp,
    };
}

static inline size_t km_field_size(int32_t length) {
    return km_varint_size(length) + (size_t)(length > 0 ? length : 0);
}

/* The length that the record would declare as the batch's next one. */
static inline size_t km_writer_measure(const km_writer *writer, const km_new_record *record) {
    int64_t delay = writer->count ? record->timestamp - writer->base_timestamp : 0;
    return 1 + km_varint_size(delay) + km_varint_size(writer->count) +
           km_field_size(record->key_length) + km_field_size(record->value_length) +
           km_varint_size(record->header_count) + record->headers_length;
}

/* The batch's size with one more record of that length. */
static inline size_t km_writer_size_with(const km_writer *writer, size_t length) {
    size_t before = writer->count ? writer->size : KM_BATCH_HEADER_SIZE;
    return before + km_varint_size((int64_t)length) + length;
}

/* The memory that a batch of that size takes. */
size_t km_writer_memory_for(size_t size);

/* Makes the first chunk at least `capacity` large, which saves copying as a batch grows. */
bool km_writer_reserve(km_writer *writer, size_t capacity);

static inline uint8_t *km_put_varint(uint8_t *to, int64_t value) {
    uint64_t bits = km_zigzag(value);
    for (; bits >= 0x80; bits >>= 7) *to++ = (uint8_t)(bits | 0x80);
    *to++ = (uint8_t)bits;
    return to;
}

static inline uint8_t *km_put_bytes(uint8_t *to, const void *bytes, int64_t length) {
    return length > 0 ? mempcpy(to, bytes, (size_t)length) : to;
}

static inline uint8_t *km_put_field(uint8_t *to, const char *bytes, int32_t length) {
    return km_put_bytes(km_put_varint(to, length), bytes, length);
}

static inline uint8_t *km_put_record_start(uint8_t *to, const km_writer *writer,
                                           const km_new_record *record, size_t length) {
    int64_t delay = record->timestamp - writer->base_timestamp;
    int32_t index = writer->count;
    to = km_put_varint(to, (int64_t)length);
    *to++ = 0; /* attributes */
    to = km_put_varint(to, delay);
    to = km_put_varint(to, index);
    return km_put_varint(to, record->key_length);
}

static inline void km_writer_count(km_writer *writer, const km_new_record *record, size_t length) {
    writer->size = writer->plain_size = (uint32_t)km_writer_size_with(writer, length);
    if (record->timestamp > writer->max_timestamp) writer->max_timestamp = record->timestamp;
    writer->count++;
}

/* Adds a record to a batch that has others, and the memory for this one. `length` comes from
 * km_writer_measure. */
__attribute__((always_inline)) static inline void
km_writer_put(km_writer *writer, const km_new_record *record, size_t length) {
    km_buffer *tail = writer->tail;
    uint8_t *to = tail->data + tail->length;
    /* For the partition's next record, which is probably of a like size. */
    for (size_t ahead = 0; ahead <= length && ahead < KM_WRITE_AHEAD; ahead += KM_CACHE_LINE)
        __builtin_prefetch(to + length + KM_CACHE_LINE + ahead, 1);
    to = km_put_record_start(to, writer, record, length);
    km_writer_count(writer, record, length);
    to = km_put_bytes(to, record->key, record->key_length);
    to = km_put_field(to, record->value, record->value_length);
    to = km_put_varint(to, record->header_count);
    to = km_put_bytes(to, record->headers, (int64_t)record->headers_length);
    tail->length = (uint32_t)(to - tail->data);
}

/* Adds a record to any batch. False, and no change, when memory has run out. */
bool km_writer_spread(km_writer *writer, const km_new_record *record, size_t length);

/* False when memory has run out. */
bool km_replay_start(km_replay *replay, const km_writer *writer);

/* The batch in one buffer, which the caller releases, or NULL when memory has run out. */
km_buffer *km_writer_flatten(const km_writer *writer);

#endif
