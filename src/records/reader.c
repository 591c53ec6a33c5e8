/* Walks the batches of a fetch, and gathers those that are to be delivered into segments. */
#include "base/bytes.h"
#include "base/memory.h"
#include "records/decompress.h"
#include "records/index.h"

#include <stdlib.h>
#include <sys/param.h>

/* A segment ends at the first batch that takes it past this, which leaves it in the L2 cache. */
enum { SEGMENT_BYTES = 192 << 10, ABORT_MARKER = 0 };

/* Offsets reach Lua as numbers, which are exact up to here. */
#define MAX_OFFSET ((int64_t)1 << 53)

/* A segment under construction. Both buffers move as they grow. */
typedef struct {
    km_buffer *storage;
    km_buffer *decompressed;
    size_t size;
    int32_t count;
    int32_t leader_epoch;
    bool log_append_time;
    bool compressed;
} builder;

static enum km_read_status fail(km_reader *reader, enum km_read_status status,
                                const char *problem) {
    reader->problem = problem;
    return status;
}

/* Reads the header at `position`. The batch's offsets are set on failure too, to -1 if unusable. */
static enum km_read_status read_header(km_reader *reader, size_t position, km_batch_view *batch) {
    size_t left = reader->length - position;
    if (left <= KM_BATCH_MAGIC) return KM_READ_END;
    const uint8_t *at = reader->input + position;
    int64_t base = km_load64(at + KM_BATCH_BASE_OFFSET);
    bool usable = base >= 0 && base < MAX_OFFSET - INT32_MAX;
    batch->base_offset = usable ? base : -1;
    batch->next_offset = usable ? base + 1 : -1;

    if (at[KM_BATCH_MAGIC] < KM_FORMAT_VERSION)
        return fail(reader, KM_READ_UNSUPPORTED,
                    "is in message format 0 or 1, from before Kafka 0.11; only format 2 is read");
    if (at[KM_BATCH_MAGIC] > KM_FORMAT_VERSION)
        return fail(reader, KM_READ_CORRUPT, "has an unknown format number");
    int64_t size = (int64_t)km_load32(at + KM_BATCH_LENGTH) + KM_BATCH_PREFIX_SIZE;
    if (size < KM_BATCH_HEADER_SIZE)
        return fail(reader, KM_READ_CORRUPT, "is shorter than its own header");
    if ((size_t)size > left) return KM_READ_END;
    int32_t last_delta = km_load32(at + KM_BATCH_LAST_OFFSET_DELTA);
    if (!usable || last_delta < 0)
        return fail(reader, KM_READ_CORRUPT, "has an offset that is negative or above 2^53");

    *batch = (km_batch_view){
        .base_offset = base,
        .next_offset = base + last_delta + 1,
        .base_timestamp = km_load64(at + KM_BATCH_BASE_TIMESTAMP),
        .max_timestamp = km_load64(at + KM_BATCH_MAX_TIMESTAMP),
        .producer_id = km_load64(at + KM_BATCH_PRODUCER_ID),
        .leader_epoch = km_load32(at + KM_BATCH_LEADER_EPOCH),
        .count = km_load32(at + KM_BATCH_RECORD_COUNT),
        .attributes = (uint16_t)km_load16(at + KM_BATCH_ATTRIBUTES),
        .size = (size_t)size,
        .records = at + KM_BATCH_HEADER_SIZE,
        .records_length = (size_t)size - KM_BATCH_HEADER_SIZE,
    };
    return KM_READ_OK;
}

static int compare_aborted(const void *left, const void *right) {
    const km_aborted_transaction *a = left;
    const km_aborted_transaction *b = right;
    if (a->producer_id != b->producer_id) return a->producer_id < b->producer_id ? -1 : 1;
    return (a->first_offset > b->first_offset) - (a->first_offset < b->first_offset);
}

void km_reader_start(km_reader *reader, km_extent *extent) {
    if (reader->aborted_count > 1)
        qsort(reader->aborted, reader->aborted_count, sizeof *reader->aborted, compare_aborted);
    reader->next_offset = -1;
    *extent = (km_extent){.next_offset = -1, .leader_epoch = -1};
    km_batch_view batch;
    enum km_read_status status = KM_READ_OK;
    for (size_t at = 0; (status = read_header(reader, at, &batch)) == KM_READ_OK;
         at += batch.size) {
        extent->next_offset = (double)batch.next_offset;
        extent->leader_epoch = batch.leader_epoch;
    }
    extent->damaged = status != KM_READ_END;
}

/* The aborted transaction that the batch belongs to, if any. */
static km_aborted_transaction *find_aborted(const km_reader *reader, const km_batch_view *batch) {
    if (!(batch->attributes & KM_ATTRIBUTE_TRANSACTIONAL)) return NULL;
    size_t low = 0;
    for (size_t high = reader->aborted_count; low < high;) {
        size_t middle = (low + high) / 2;
        const km_aborted_transaction *entry = &reader->aborted[middle];
        if (entry->producer_id < batch->producer_id ||
            (entry->producer_id == batch->producer_id && entry->ended))
            low = middle + 1;
        else
            high = middle;
    }
    if (low == reader->aborted_count) return NULL;
    km_aborted_transaction *first = &reader->aborted[low];
    bool begun =
        first->producer_id == batch->producer_id && first->first_offset < batch->next_offset;
    return begun ? first : NULL;
}

static enum km_read_status read_marker(km_reader *reader, const km_batch_view *batch) {
    if (batch->count == 0 || !find_aborted(reader, batch)) return KM_READ_OK;
    km_record marker;
    if (batch->count != 1 || !km_index_records(batch, batch->records, &marker) ||
        marker.key_length < (int32_t)(2 * sizeof(int16_t)))
        return fail(reader, KM_READ_CORRUPT, "holds a malformed transaction marker");
    if (km_load16(batch->records + marker.key_at + sizeof(int16_t)) == ABORT_MARKER)
        for (km_aborted_transaction *open; (open = find_aborted(reader, batch));)
            open->ended = true;
    return KM_READ_OK;
}

static enum km_read_status decompress(km_reader *reader, builder *build, km_batch_view *batch) {
    int codec = batch->attributes & KM_ATTRIBUTE_CODEC;
    if (codec > KM_CODEC_ZSTD) return fail(reader, KM_READ_UNSUPPORTED, "uses an unknown codec");
    size_t start = build->decompressed ? build->decompressed->length : 0;
    enum km_read_status status =
        km_decompress(codec, batch->records, batch->records_length, reader->max_decompressed_bytes,
                      &build->decompressed);
    if (status != KM_READ_OK) return fail(reader, status, "cannot be decompressed");
    batch->records = build->decompressed->data + start;
    batch->records_length = build->decompressed->length - start;
    return KM_READ_OK;
}

/* A buffer's bytes are not aligned, but are out by the same amount in every buffer. */
static km_segment *segment_in(km_buffer *storage) {
    return (km_segment *)(storage->data + -offsetof(km_buffer, data) % _Alignof(km_segment));
}

static km_record *reserve_records(builder *build, size_t count) {
    km_buffer *storage = build->storage;
    size_t used = sizeof(km_segment) + (size_t)build->count * sizeof(km_record);
    size_t needed = used + count * sizeof(km_record) + _Alignof(km_segment);
    if (!storage || storage->capacity < needed) {
        if (storage) storage->length = (uint32_t)(used + _Alignof(km_segment));
        storage = storage ? km_buffer_grow(storage, needed) : km_buffer_new(needed);
        if (!storage) return NULL;
        build->storage = storage;
    }
    return segment_in(storage)->records + build->count;
}

/* Leaves out the records at either end that the caller did not ask for. */
static int32_t trim(const km_reader *reader, km_record *records, int32_t count) {
    while (count > 0 && records[count - 1].offset >= reader->until_offset) count--;
    int32_t early = 0;
    while (early < count && records[early].offset < reader->from_offset) early++;
    if (early > 0) memmove(records, records + early, (size_t)(count - early) * sizeof *records);
    return count - early;
}

/* How many such batches a segment would take, so that its index need not grow. */
static size_t batches_like(const km_reader *reader, const km_batch_view *batch) {
    size_t left = (reader->length - reader->read) / batch->size;
    return MIN(left, SEGMENT_BYTES / (batch->records_length + 1) + 1);
}

static enum km_read_status add_records(km_reader *reader, builder *build, km_batch_view *batch) {
    const uint8_t *data = reader->input;
    if (build->compressed) {
        enum km_read_status status = decompress(reader, build, batch);
        if (status != KM_READ_OK) return status;
        data = build->decompressed->data;
    }
    if (batch->count < 0 || (size_t)batch->count > batch->records_length / KM_SMALLEST_RECORD)
        return fail(reader, KM_READ_CORRUPT, "claims more records than fit in it");
    size_t expected = build->count == 0 ? batches_like(reader, batch) : 1;
    km_record *records = reserve_records(build, expected * (size_t)batch->count);
    if (!records) return KM_READ_NO_MEMORY;
    if (!km_index_records(batch, data, records))
        return fail(reader, KM_READ_CORRUPT, "holds a malformed record");
    build->count += trim(reader, records, batch->count);
    build->size += batch->records_length;
    return KM_READ_OK;
}

static enum km_read_status add_batch(km_reader *reader, builder *build, km_batch_view *batch) {
    const uint8_t *at = reader->input + reader->read;
    if (km_crc32c(0, at + KM_BATCH_ATTRIBUTES, batch->size - KM_BATCH_ATTRIBUTES) !=
        (uint32_t)km_load32(at + KM_BATCH_CRC))
        return fail(reader, KM_READ_CORRUPT, "fails its checksum");
    /* The checksum does not cover the base offset. */
    if (reader->from_offset >= 0 && (double)batch->base_offset < reader->next_offset)
        return fail(reader, KM_READ_CORRUPT, "overlaps the batch before it");

    if (batch->attributes & KM_ATTRIBUTE_CONTROL) return read_marker(reader, batch);
    bool emptied = batch->count == 0 && batch->records_length == 0;
    if (emptied || (double)batch->next_offset <= reader->from_offset || find_aborted(reader, batch))
        return KM_READ_OK;
    return add_records(reader, build, batch);
}

/* Whether the batch can share the segment. The first one to give it records sets its kind. */
static bool admit(builder *build, const km_batch_view *batch) {
    bool compressed = batch->attributes & KM_ATTRIBUTE_CODEC;
    bool log_append_time = batch->attributes & KM_ATTRIBUTE_LOG_APPEND_TIME;
    if (build->size >= SEGMENT_BYTES) return false;
    if (build->count == 0) {
        build->compressed = compressed;
        build->log_append_time = log_append_time;
        build->leader_epoch = batch->leader_epoch;
    }
    return build->leader_epoch == batch->leader_epoch &&
           (batch->attributes & KM_ATTRIBUTE_CONTROL ||
            (build->compressed == compressed && build->log_append_time == log_append_time));
}

static km_segment *finish(const km_reader *reader, const builder *build) {
    km_segment *segment = segment_in(build->storage);
    *segment = (km_segment){
        .storage = build->storage,
        .data = reader->input,
        .size = (uint32_t)build->size,
        .own_memory = build->storage->capacity,
        .count = build->count,
        .leader_epoch = build->leader_epoch,
        .log_append_time = build->log_append_time,
    };
    if (build->compressed && build->count > 0) {
        segment->bytes = km_buffer_retain(build->decompressed);
        segment->data = segment->bytes->data;
        segment->own_memory += segment->bytes->capacity;
    } else if (reader->buffer) {
        segment->bytes = km_buffer_retain(reader->buffer);
    }
    return segment;
}

int km_reader_next(km_reader *reader, km_segment **segment) {
    builder build = {0};
    if (!reserve_records(&build, 0)) return KM_READ_NO_MEMORY;
    uint32_t start = reader->read;
    km_batch_view batch = {0};
    enum km_read_status status = KM_READ_END;
    while (reader->next_offset < reader->until_offset) {
        status = read_header(reader, reader->read, &batch);
        if (status != KM_READ_OK || !admit(&build, &batch)) break;
        status = add_batch(reader, &build, &batch);
        if (status != KM_READ_OK) break;
        reader->read += (uint32_t)batch.size;
        reader->next_offset = MIN((double)batch.next_offset, reader->until_offset);
    }

    /* The good batches go out first; the next call meets the bad one again. */
    if (reader->read > start) {
        *segment = finish(reader, &build);
        status = KM_READ_OK;
    } else {
        km_buffer_release(build.storage);
        reader->failed_offset = (double)batch.base_offset;
        reader->failed_next_offset = (double)batch.next_offset;
    }
    km_buffer_release(build.decompressed);
    return status;
}

void km_segment_free(km_segment *segment) {
    km_buffer_release(segment->bytes);
    km_buffer_release(segment->storage);
}
