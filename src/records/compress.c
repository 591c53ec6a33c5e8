/* Each codec returns the size that it wrote, or 0 on failure. Contexts last as long as the thread,
 * because making one costs more than compressing a small batch. */
#include "records/compress.h"

#include "base/memory.h"
#include "records/format.h"

#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <snappy-c.h>
#include <zstd.h>

/* Java's default, which it takes to mean the fast compressor; all others are LZ4-HC's levels. */
enum { LZ4_FAST_LEVEL = 9, LZ4_LOWEST_HC_LEVEL = 3 };

typedef struct {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL3_DEFAULT];
} gzip_context;

static size_t gzip(int level, const uint8_t *bytes, size_t length, km_buffer *out) {
    static _Thread_local gzip_context *context;
    if (!context) context = km_allocate(sizeof *context);
    struct isal_zstream *stream = &context->stream;
    isal_deflate_stateless_init(stream);
    stream->level = level < 1 ? 1 : (uint32_t)(level + 2) / 3; /* zlib's 1 to 9 become 1 to 3 */
    stream->level_buf = context->tables;
    stream->level_buf_size = sizeof context->tables;
    stream->gzip_flag = IGZIP_GZIP;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)bytes;
    stream->avail_in = (uint32_t)length;
    stream->next_out = out->data;
    stream->avail_out = out->capacity;
    return isal_deflate_stateless(stream) == COMP_OK ? stream->total_out : 0;
}

static size_t snappy(const uint8_t *bytes, size_t length, km_buffer *out) {
    size_t size = out->capacity;
    snappy_status status = snappy_compress((const char *)bytes, length, (char *)out->data, &size);
    return status == SNAPPY_OK ? size : 0;
}

static LZ4F_preferences_t lz4_preferences(int level) {
    int effort = level < LZ4_LOWEST_HC_LEVEL ? LZ4_LOWEST_HC_LEVEL : level;
    return (LZ4F_preferences_t){
        /* Java cannot read linked blocks. */
        .frameInfo = {.blockSizeID = LZ4F_max64KB, .blockMode = LZ4F_blockIndependent},
        .compressionLevel = level == LZ4_FAST_LEVEL ? 0 : effort,
        .autoFlush = 1,
    };
}

static size_t lz4(int level, const uint8_t *bytes, size_t length, km_buffer *out) {
    static _Thread_local LZ4F_cctx *context;
    if (!context && LZ4F_isError(LZ4F_createCompressionContext(&context, LZ4F_VERSION))) return 0;
    LZ4F_preferences_t preferences = lz4_preferences(level);
    size_t size = LZ4F_compressBegin(context, out->data, out->capacity, &preferences);
    if (LZ4F_isError(size)) return 0;
    size_t blocks =
        LZ4F_compressUpdate(context, out->data + size, out->capacity - size, bytes, length, NULL);
    if (LZ4F_isError(blocks)) return 0;
    size += blocks;
    size_t end = LZ4F_compressEnd(context, out->data + size, out->capacity - size, NULL);
    return LZ4F_isError(end) ? 0 : size + end;
}

static size_t zstd(int level, const uint8_t *bytes, size_t length, km_buffer *out) {
    static _Thread_local ZSTD_CCtx *context;
    if (!context) context = ZSTD_createCCtx();
    if (!context) return 0;
    size_t size = ZSTD_compressCCtx(context, out->data, out->capacity, bytes, length, level);
    return ZSTD_isError(size) ? 0 : size;
}

km_buffer *km_compress(int codec, int level, const uint8_t *bytes, size_t length) {
    /* Snappy's worst case, a sixth more, is the worst of the four; the rest is for framing. */
    km_buffer *out = km_buffer_new(snappy_max_compressed_length(length) + 128);
    if (!out) return NULL;
    size_t size = 0;
    if (codec == KM_CODEC_GZIP) size = gzip(level, bytes, length, out);
    if (codec == KM_CODEC_SNAPPY) size = snappy(bytes, length, out);
    if (codec == KM_CODEC_LZ4) size = lz4(level, bytes, length, out);
    if (codec == KM_CODEC_ZSTD) size = zstd(level, bytes, length, out);
    out->length = (uint32_t)size;
    if (size > 0) return out;
    km_buffer_release(out);
    return NULL;
}
