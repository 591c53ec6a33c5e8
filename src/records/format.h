/* The layout of a record batch in message format 2, shared by the writer and the reader. */
#ifndef KM_RECORDS_FORMAT_H
#define KM_RECORDS_FORMAT_H

#include <isa-l/crc.h>
#include <stddef.h>
#include <stdint.h>

/* Where each big-endian field of the batch header begins. */
enum {
    KM_BATCH_BASE_OFFSET = 0,        /* int64 */
    KM_BATCH_LENGTH = 8,             /* int32: the bytes that follow it */
    KM_BATCH_LEADER_EPOCH = 12,      /* int32 */
    KM_BATCH_MAGIC = 16,             /* int8, at the same place in formats 0 and 1 */
    KM_BATCH_CRC = 17,               /* uint32: covers the attributes and all after them */
    KM_BATCH_ATTRIBUTES = 21,        /* int16 */
    KM_BATCH_LAST_OFFSET_DELTA = 23, /* int32 */
    KM_BATCH_BASE_TIMESTAMP = 27,    /* int64 */
    KM_BATCH_MAX_TIMESTAMP = 35,     /* int64 */
    KM_BATCH_PRODUCER_ID = 43,       /* int64 */
    KM_BATCH_PRODUCER_EPOCH = 51,    /* int16 */
    KM_BATCH_BASE_SEQUENCE = 53,     /* int32 */
    KM_BATCH_RECORD_COUNT = 57,      /* int32 */
    KM_BATCH_HEADER_SIZE = 61,
};

enum {
    KM_BATCH_PREFIX_SIZE = 12, /* the base offset and the length, which the length leaves out */
    KM_FORMAT_VERSION = 2,
    KM_VARINT_MAX_SIZE = 5,
    KM_VARLONG_MAX_SIZE = 10,
};

enum {
    KM_ATTRIBUTE_CODEC = 0x07,
    KM_ATTRIBUTE_LOG_APPEND_TIME = 0x08,
    KM_ATTRIBUTE_TRANSACTIONAL = 0x10,
    KM_ATTRIBUTE_CONTROL = 0x20,
};

enum km_codec { KM_CODEC_NONE, KM_CODEC_GZIP, KM_CODEC_SNAPPY, KM_CODEC_LZ4, KM_CODEC_ZSTD };

/* Java frames snappy the "xerial" way: this magic, two int32 versions, then raw blocks, each
 * after its int32 length. */
#define KM_XERIAL_MAGIC "\x82SNAPPY\0"
enum { KM_XERIAL_MAGIC_SIZE = 8, KM_XERIAL_HEADER_SIZE = 16 };

static inline uint64_t km_zigzag(int64_t value) {
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t km_unzigzag(uint64_t value) {
    return (int64_t)(value >> 1 ^ -(value & 1));
}

/* The bytes that a value takes as a zigzag varint. */
static inline uint32_t km_varint_size(int64_t value) {
    uint32_t size = 1;
    for (uint64_t bits = km_zigzag(value); bits >= 0x80; bits >>= 7) size++;
    return size;
}

/* Extends a CRC-32C, which starts at 0, over fewer than 2^31 more bytes. */
static inline uint32_t km_crc32c(uint32_t crc, const uint8_t *bytes, size_t length) {
    return ~crc32_iscsi((unsigned char *)bytes, (int)length, ~crc);
}

#endif
