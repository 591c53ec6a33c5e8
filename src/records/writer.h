/* The batch writer, as the accumulator uses it. */
#ifndef KM_RECORDS_WRITER_H
#define KM_RECORDS_WRITER_H

#include "records/format.h"
#include "records/writer_api.h"

enum { KM_CHUNK_SIZE = 64 << 10 };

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

/* `length` comes from km_writer_measure. False, and no change, when memory has run out. */
bool km_writer_append(km_writer *writer, const km_new_record *record, size_t length);

/* The batch in one buffer, which the caller releases, or NULL when memory has run out. */
km_buffer *km_writer_flatten(const km_writer *writer);

#endif
