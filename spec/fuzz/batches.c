/* Any bytes as a fetch: the reader ends, and every record that it gives out lies within them. */
#include "base/bytes.h"
#include "fuzz.h"
#include "records/format.h"
#include "records/reader_api.h"

#include <math.h>

enum { KEEP_CHECKSUMS = 1, ANY_ORDER = 2, BOUNDED = 4, ABORTED = 3 };

/* Without this hardly any mutation would get past the checksum. */
static void repair_checksums(uint8_t *at, size_t left) {
    while (left >= KM_BATCH_HEADER_SIZE) {
        size_t size = (size_t)(uint32_t)km_load32(at + KM_BATCH_LENGTH) + KM_BATCH_PREFIX_SIZE;
        if (size < KM_BATCH_HEADER_SIZE || size > left) return;
        uint32_t crc = km_crc32c(0, at + KM_BATCH_ATTRIBUTES, size - KM_BATCH_ATTRIBUTES);
        km_store32(at + KM_BATCH_CRC, (int32_t)crc);
        at += size;
        left -= size;
    }
}

static void check_field(const uint8_t *field, int32_t length, fuzz_input within) {
    assert(length >= -1);
    assert(field >= within.data && field + MAX(length, 0) <= within.data + within.size);
}

static void check_record(const km_segment *segment, int32_t index, fuzz_input within) {
    const km_record *record = &segment->records[index];
    check_field(segment->data + record->key_at, record->key_length, within);
    check_field(segment->data + record->value_at, record->value_length, within);
    km_header header, found;
    int32_t count = km_headers_start(segment, index, &header);
    for (int32_t i = 0; i < count; i++) {
        km_headers_next(&header);
        check_field(header.key, header.key_length, within);
        check_field(header.value, header.value_length, within);
    }
    if (count == 0) return;
    assert(km_headers_find(segment, index, (const char *)header.key, header.key_length, &found));
    assert(found.value == header.value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_input input = {data, size};
    uint8_t flags = fuzz_take(&input), from = fuzz_take(&input), until = fuzz_take(&input);
    km_aborted_transaction aborted[ABORTED] = {0};
    for (int i = 0; i < ABORTED; i++) {
        aborted[i].producer_id = fuzz_take(&input);
        aborted[i].first_offset = fuzz_take(&input);
    }
    uint8_t *bytes = fuzz_fence(input.data, input.size);
    if (!(flags & KEEP_CHECKSUMS)) repair_checksums(bytes, input.size);
    km_reader reader = {.input = bytes,
                        .length = input.size,
                        .max_decompressed_bytes = 1 << 20,
                        .from_offset = flags & ANY_ORDER ? -1 : from,
                        .until_offset = flags & BOUNDED ? (double)until : INFINITY,
                        .aborted = aborted,
                        .aborted_count = ABORTED};
    km_extent extent;
    km_reader_start(&reader, &extent);

    km_segment *segment = NULL;
    double last_offset = -1;
    int status = KM_READ_OK;
    for (uint32_t read = 0; (status = km_reader_next(&reader, &segment)) == KM_READ_OK;) {
        assert(reader.read > read && reader.read <= reader.length);
        read = reader.read;
        fuzz_input within = {segment->data, segment->bytes ? segment->bytes->length : input.size};
        for (int32_t i = 0; i < segment->count; i++) {
            double offset = segment->records[i].offset;
            assert(offset >= reader.from_offset && offset < reader.until_offset);
            assert(flags & ANY_ORDER || (offset > last_offset && offset < reader.next_offset));
            last_offset = offset;
            check_record(segment, i, within);
        }
        km_segment_free(segment);
    }
    assert(status == KM_READ_END || reader.problem);
    assert(km_reader_next(&reader, &segment) == status);
    if (status == KM_READ_END && !(flags & BOUNDED))
        assert(!extent.damaged && extent.next_offset == reader.next_offset);
    return 0;
}
