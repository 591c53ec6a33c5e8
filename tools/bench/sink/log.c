/* The whole corpus as record batches. The values differ, so a runtime that interns strings has to
 * allocate each one as it would in real use. None of this is kafmoon's code, on purpose. */
#include "sink.h"

#include <isa-l/crc.h>
#include <lz4frame.h>
#include <snappy-c.h>
#include <time.h>
#include <zlib.h>
#include <zstd.h>

enum { NONE, GZIP, SNAPPY, LZ4, ZSTD, CODEC_COUNT };
enum { LENGTH_AT = 8, LENGTH_END = 12, CRC_AT = 17, CRC_END = 21 };

batch_pool pool;

static int find_codec(const char *name) {
    static const char *const names[] = {"none", "gzip", "snappy", "lz4", "zstd"};
    for (int codec = 0; codec < CODEC_COUNT; codec++)
        if (strcmp(name, names[codec]) == 0) return codec;
    die("unknown codec", name);
}

static size_t gzip(uint8_t *to, size_t room, const buffer *from) {
    z_stream stream = {
        .next_in = from->data, .avail_in = from->length, .next_out = to, .avail_out = room};
    deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
    if (deflate(&stream, Z_FINISH) != Z_STREAM_END) die("gzip", "failed");
    deflateEnd(&stream);
    return stream.total_out;
}

static void put_compressed(buffer *out, int codec, const buffer *records) {
    const LZ4F_preferences_t lz4 = {.frameInfo.blockMode = LZ4F_blockIndependent};
    size_t room = 2 * records->length + 1024, used = room;
    uint8_t *to = extend(out, room);
    switch (codec) {
    case GZIP:
        used = gzip(to, room, records);
        break;
    case SNAPPY:
        snappy_compress((char *)records->data, records->length, (char *)to, &used);
        break;
    case LZ4:
        used = LZ4F_compressFrame(to, room, records->data, records->length, &lz4);
        break;
    default:
        used = ZSTD_compress(to, room, records->data, records->length, ZSTD_CLEVEL_DEFAULT);
    }
    if (used >= room) die("compression", "failed");
    out->length -= room - used;
}

static void put_field(buffer *out, const char *bytes, size_t count) {
    put_varint(out, (int64_t)count);
    put_bytes(out, bytes, count);
}

static void put_record(buffer *out, const corpus *values, long index, int headers) {
    buffer record = {0};
    char text[KEY_BYTES + 1];
    put(&record, 1, 0);     /* attributes */
    put_varint(&record, 0); /* timestamp delta */
    put_varint(&record, index % pool.batch_records);
    format_key(text, index);
    put_field(&record, text, KEY_BYTES);
    put_field(&record, values->values + index % values->count * values->value_bytes,
              values->value_bytes);
    put_varint(&record, headers);
    for (int i = 1; i <= headers; i++) {
        put_field(&record, text, snprintf(text, sizeof text, "header-%d", i % 100));
        put_field(&record, HEADER_VALUE, strlen(HEADER_VALUE));
    }
    put_field(out, (char *)record.data, record.length);
    free(record.data);
}

static void put_batch(buffer *out, int codec, const buffer *records) {
    int64_t now_ms = time(NULL) * INT64_C(1000);
    put(out, 8, 0); /* base offset */
    put(out, 4, 0); /* length */
    put(out, 4, 0); /* leader epoch */
    put(out, 1, 2); /* magic */
    put(out, 4, 0); /* CRC */
    put(out, 2, codec);
    put(out, 4, pool.batch_records - 1);
    put(out, 8, now_ms);
    put(out, 8, now_ms);
    put(out, 8, -1); /* producer id */
    put(out, 2, -1); /* epoch */
    put(out, 4, -1); /* sequence */
    put(out, 4, pool.batch_records);
    if (codec == NONE)
        put_bytes(out, records->data, records->length);
    else
        put_compressed(out, codec, records);
    store(out->data + LENGTH_AT, 4, out->length - LENGTH_END);
    store(out->data + CRC_AT, 4,
          ~crc32_iscsi(out->data + CRC_END, (int)out->length - CRC_END, ~0U));
}

void build_pool(char **argv) {
    corpus values = read_corpus(argv);
    int codec = find_codec(text_argument(argv, "codec"));
    int headers = (int)number_argument(argv, "headers");
    pool.batch_records = (long)number_argument(argv, "batch_records");
    if (pool.batch_records < 1) die("batch_records", "must be at least 1");
    pool.count = values.count / pool.batch_records + 1;
    pool.batches = must(calloc(pool.count, sizeof *pool.batches), "calloc");
    for (long batch = 0; batch < pool.count; batch++) {
        buffer records = {0};
        for (long i = 0; i < pool.batch_records; i++)
            put_record(&records, &values, batch * pool.batch_records + i, headers);
        put_batch(&pool.batches[batch], codec, &records);
        free(records.data);
    }
    free(values.values);
}
