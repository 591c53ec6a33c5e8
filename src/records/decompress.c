#include "records/decompress.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <snappy-c.h>
#include <sys/param.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { LEAST_RATIO = 4, MOST_RATIO = 64, SNAPPY_MOST_RATIO = 32, GROWTH = 4 };

/* One try at decompressing into a fixed space. KM_READ_TOO_LARGE asks for more of it. */
typedef struct {
    const uint8_t *input;
    size_t length;
    uint8_t *output;
    size_t room;
    size_t written;
} attempt;

static _Thread_local struct {
    struct inflate_state *gzip;
    LZ4F_dctx *lz4;
    ZSTD_DCtx *zstd;
    size_t last_ratio; /* few writers state the size, so the last batch predicts the next */
} codecs;

static enum km_read_status try_gzip(attempt *job) {
    if (!codecs.gzip) codecs.gzip = km_allocate(sizeof *codecs.gzip);
    struct inflate_state *state = codecs.gzip;
    size_t read = 0;
    do {
        isal_inflate_init(state);
        state->crc_flag = ISAL_GZIP;
        state->next_in = (uint8_t *)job->input + read;
        state->avail_in = (uint32_t)(job->length - read);
        state->next_out = job->output + job->written;
        state->avail_out = (uint32_t)(job->room - job->written);
        if (isal_inflate(state) != ISAL_DECOMP_OK) return KM_READ_CORRUPT;
        if (state->block_state != ISAL_BLOCK_FINISH)
            return state->avail_out == 0 ? KM_READ_TOO_LARGE : KM_READ_CORRUPT;
        read = job->length - state->avail_in;
        job->written = job->room - state->avail_out;
    } while (read < job->length);
    return KM_READ_OK;
}

static enum km_read_status try_snappy_block(attempt *job, const uint8_t *block, size_t length) {
    size_t size = 0;
    if (snappy_uncompressed_length((const char *)block, length, &size) != SNAPPY_OK ||
        size > length * SNAPPY_MOST_RATIO)
        return KM_READ_CORRUPT;
    if (size > job->room - job->written) return KM_READ_TOO_LARGE;
    char *output = (char *)job->output + job->written;
    if (snappy_uncompress((const char *)block, length, output, &size) != SNAPPY_OK)
        return KM_READ_CORRUPT;
    job->written += size;
    return KM_READ_OK;
}

static bool is_xerial_header(const uint8_t *at, size_t left) {
    return left >= KM_XERIAL_HEADER_SIZE && memcmp(at, KM_XERIAL_MAGIC, KM_XERIAL_MAGIC_SIZE) == 0;
}

static enum km_read_status try_snappy(attempt *job) {
    if (!is_xerial_header(job->input, job->length))
        return try_snappy_block(job, job->input, job->length);
    for (size_t read = 0; read < job->length;) {
        const uint8_t *at = job->input + read;
        size_t left = job->length - read;
        if (is_xerial_header(at, left)) {
            read += KM_XERIAL_HEADER_SIZE;
            continue;
        }
        if (left < sizeof(int32_t)) return KM_READ_CORRUPT;
        size_t length = (uint32_t)km_load32(at);
        if (length > left - sizeof(int32_t)) return KM_READ_CORRUPT;
        enum km_read_status status = try_snappy_block(job, at + sizeof(int32_t), length);
        if (status != KM_READ_OK) return status;
        read += sizeof(int32_t) + length;
    }
    return KM_READ_OK;
}

static enum km_read_status try_lz4(attempt *job) {
    if (!codecs.lz4 && LZ4F_isError(LZ4F_createDecompressionContext(&codecs.lz4, LZ4F_VERSION)))
        return KM_READ_NO_MEMORY;
    const LZ4F_decompressOptions_t options = {.stableDst = 1};
    for (size_t read = 0; read < job->length;) {
        size_t taken = job->length - read;
        size_t given = job->room - job->written;
        size_t unfinished = LZ4F_decompress(codecs.lz4, job->output + job->written, &given,
                                            job->input + read, &taken, &options);
        read += taken;
        job->written += given;
        if (unfinished) {
            /* liblz4 1.9's reset keeps the size that the abandoned frame stated. */
            LZ4F_freeDecompressionContext(codecs.lz4);
            codecs.lz4 = NULL;
            bool full = !LZ4F_isError(unfinished) && job->written == job->room;
            return full ? KM_READ_TOO_LARGE : KM_READ_CORRUPT;
        }
    }
    return KM_READ_OK;
}

static enum km_read_status try_zstd(attempt *job) {
    if (!codecs.zstd) codecs.zstd = ZSTD_createDCtx();
    if (!codecs.zstd) return KM_READ_NO_MEMORY;
    size_t size = ZSTD_decompressDCtx(codecs.zstd, job->output, job->room, job->input, job->length);
    if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) return KM_READ_TOO_LARGE;
    if (ZSTD_isError(size)) return KM_READ_CORRUPT;
    job->written = size;
    return KM_READ_OK;
}

static enum km_read_status (*const TRY[])(attempt *) = {
    [KM_CODEC_GZIP] = try_gzip,
    [KM_CODEC_SNAPPY] = try_snappy,
    [KM_CODEC_LZ4] = try_lz4,
    [KM_CODEC_ZSTD] = try_zstd,
};

static bool reserve(km_buffer **output, size_t room) {
    km_buffer *buffer = *output;
    if (buffer && buffer->capacity - buffer->length >= room) return true;
    buffer = buffer ? km_buffer_grow(buffer, buffer->length + room) : km_buffer_new(room);
    if (buffer) *output = buffer;
    return buffer != NULL;
}

enum km_read_status km_decompress(enum km_codec codec, const uint8_t *input, size_t length,
                                  size_t limit, km_buffer **output) {
    size_t room = length * MAX(LEAST_RATIO, codecs.last_ratio);
    for (;;) {
        if (!reserve(output, MIN(room, limit))) return KM_READ_NO_MEMORY;
        km_buffer *buffer = *output;
        room = MIN(buffer->capacity - buffer->length, limit);
        attempt job = {input, length, buffer->data + buffer->length, room, 0};
        enum km_read_status status = TRY[codec](&job);
        if (status == KM_READ_OK) {
            buffer->length += (uint32_t)job.written;
            codecs.last_ratio = MIN(job.written / (length + 1) + 2, MOST_RATIO);
        }
        if (status != KM_READ_TOO_LARGE || room == limit) return status;
        room = (room + 1) * GROWTH;
    }
}
