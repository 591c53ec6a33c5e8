/* A batch begins as one small buffer that doubles, and goes on in whole chunks. So thousands of
 * small batches waste little, and a large one is never copied. */
#include "records/writer.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "records/compress.h"

#include <sys/param.h>
#include <time.h>

enum { LARGEST_BATCH = 1 << 30, SMALLEST_CHUNK = 128 };

double km_wall_clock_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t whole = now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
    return (double)whole;
}

void km_headers_clear(km_headers *headers) {
    headers->length = 0;
    headers->count = 0;
}

void km_headers_add(km_headers *headers, const char *key, int32_t key_length, const char *value,
                    int32_t value_length) {
    size_t length = headers->length + km_field_size(key_length) + km_field_size(value_length);
    /* Past the largest batch only the length is kept, for which the record is then refused. */
    if (length <= LARGEST_BATCH) {
        if (length > headers->capacity) {
            headers->capacity = MAX(length, 2 * headers->capacity);
            headers->bytes = km_reallocate(headers->bytes, headers->capacity);
        }
        uint8_t *to = km_put_field(headers->bytes + headers->length, key, key_length);
        km_put_field(to, value, value_length);
    }
    headers->length = length;
    headers->count++;
}

size_t km_writer_memory_for(size_t size) {
    if (size > KM_CHUNK_SIZE) return roundup(size, (size_t)KM_CHUNK_SIZE);
    return (size_t)1 << (64 - __builtin_clzll(MAX(size, SMALLEST_CHUNK) - 1));
}

static void release_chain(km_buffer *chunk) {
    while (chunk) {
        km_buffer *next = chunk->next;
        km_buffer_release(chunk);
        chunk = next;
    }
}

bool km_writer_reserve(km_writer *writer, size_t capacity) {
    capacity = km_writer_memory_for(MIN(capacity, KM_CHUNK_SIZE));
    if (writer->memory >= capacity) return true;
    km_buffer *first =
        writer->chain ? km_buffer_grow(writer->chain, capacity) : km_buffer_new(capacity);
    if (!first) return false;
    if (!writer->chain) first->length = writer->size = KM_BATCH_HEADER_SIZE;
    writer->chain = writer->tail = first;
    writer->memory = first->capacity;
    return true;
}

/* Chains enough empty chunks behind the tail for the batch to reach that size. */
static bool make_room(km_writer *writer, size_t size) {
    if (size > LARGEST_BATCH || !km_writer_reserve(writer, size)) return false;
    size_t memory = writer->memory;
    for (km_buffer *last = writer->tail; memory < size; memory += KM_CHUNK_SIZE) {
        last = last->next = km_buffer_new(KM_CHUNK_SIZE);
        if (!last) {
            release_chain(writer->tail->next);
            writer->tail->next = NULL;
            return false;
        }
    }
    writer->memory = (uint32_t)memory;
    return true;
}

static void spread(km_writer *writer, const void *bytes, int64_t length) {
    while (length > 0) {
        if (writer->tail->length == writer->tail->capacity) writer->tail = writer->tail->next;
        km_buffer *tail = writer->tail;
        uint32_t part = (uint32_t)MIN(length, tail->capacity - tail->length);
        memcpy(tail->data + tail->length, bytes, part);
        tail->length += part;
        bytes = (const uint8_t *)bytes + part;
        length -= part;
    }
}

bool km_writer_spread(km_writer *writer, const km_new_record *record, size_t length) {
    if (!make_room(writer, km_writer_size_with(writer, length))) return false;
    if (writer->count == 0) writer->base_timestamp = writer->max_timestamp = record->timestamp;
    uint8_t numbers[4 * KM_VARLONG_MAX_SIZE];
    spread(writer, numbers, km_put_record_start(numbers, writer, record, length) - numbers);
    spread(writer, record->key, record->key_length);
    spread(writer, numbers, km_put_varint(numbers, record->value_length) - numbers);
    spread(writer, record->value, record->value_length);
    spread(writer, numbers, km_put_varint(numbers, record->header_count) - numbers);
    spread(writer, record->headers, (int64_t)record->headers_length);
    km_writer_count(writer, record, length);
    return true;
}

int km_writer_add(km_writer *writer, const char *key, int32_t key_length, const char *value,
                  int32_t value_length, const km_headers *headers, int64_t timestamp) {
    km_new_record record =
        km_new_record_of(key, key_length, value, value_length, headers, timestamp);
    return km_writer_spread(writer, &record, km_writer_measure(writer, &record)) ? 0 : -1;
}

void km_writer_copy(const km_writer *writer, uint8_t *to) {
    for (const km_buffer *chunk = writer->chain; chunk; chunk = chunk->next)
        to = mempcpy(to, chunk->data, chunk->length);
}

km_buffer *km_writer_flatten(const km_writer *writer) {
    if (!writer->chain->next) return km_buffer_retain(writer->chain);
    km_buffer *whole = km_buffer_new(writer->size);
    if (!whole) return NULL;
    km_writer_copy(writer, whole->data);
    whole->length = writer->size;
    return whole;
}

int km_writer_compress(km_writer *writer, int codec, int level) {
    if (codec == KM_CODEC_NONE || writer->codec != KM_CODEC_NONE) return 0;
    km_buffer *plain = km_writer_flatten(writer);
    if (!plain) return -1;
    km_buffer *packed = km_compress(codec, level, plain->data + KM_BATCH_HEADER_SIZE,
                                    plain->length - KM_BATCH_HEADER_SIZE);
    km_buffer_release(plain);
    /* The codec's buffer is sized for its worst case, so the result moves to a chain that fits. */
    km_writer fitted = *writer;
    fitted.chain = NULL;
    fitted.memory = 0;
    bool done = packed && make_room(&fitted, KM_BATCH_HEADER_SIZE + packed->length);
    if (done) {
        spread(&fitted, packed->data, packed->length);
        fitted.size = KM_BATCH_HEADER_SIZE + packed->length;
        fitted.codec = codec;
        release_chain(writer->chain);
        *writer = fitted;
    } else {
        release_chain(fitted.chain);
    }
    km_buffer_release(packed);
    return done ? 0 : -1;
}

void km_writer_stamp(km_writer *writer, int64_t base_offset, int64_t producer_id, int epoch,
                     int32_t sequence, bool transactional) {
    uint8_t *header = writer->chain->data;
    int attributes = writer->codec | (transactional ? KM_ATTRIBUTE_TRANSACTIONAL : 0);
    km_store64(header + KM_BATCH_BASE_OFFSET, base_offset);
    km_store32(header + KM_BATCH_LENGTH, (int32_t)writer->size - KM_BATCH_PREFIX_SIZE);
    km_store32(header + KM_BATCH_LEADER_EPOCH, -1);
    header[KM_BATCH_MAGIC] = KM_FORMAT_VERSION;
    km_store16(header + KM_BATCH_ATTRIBUTES, (int16_t)attributes);
    km_store32(header + KM_BATCH_LAST_OFFSET_DELTA, writer->count - 1);
    km_store64(header + KM_BATCH_BASE_TIMESTAMP, writer->base_timestamp);
    km_store64(header + KM_BATCH_MAX_TIMESTAMP, writer->max_timestamp);
    km_store64(header + KM_BATCH_PRODUCER_ID, producer_id);
    km_store16(header + KM_BATCH_PRODUCER_EPOCH, (int16_t)epoch);
    km_store32(header + KM_BATCH_BASE_SEQUENCE, sequence);
    km_store32(header + KM_BATCH_RECORD_COUNT, writer->count);

    uint32_t crc =
        km_crc32c(0, header + KM_BATCH_ATTRIBUTES, writer->chain->length - KM_BATCH_ATTRIBUTES);
    for (const km_buffer *chunk = writer->chain->next; chunk; chunk = chunk->next)
        crc = km_crc32c(crc, chunk->data, chunk->length);
    km_store32(header + KM_BATCH_CRC, (int32_t)crc);
}

void km_writer_clear(km_writer *writer) {
    release_chain(writer->chain);
    *writer = (km_writer){0};
}
