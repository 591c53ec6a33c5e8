/* A topic's partitions, and the choice of one for a record. */
#ifndef KM_ACCUMULATOR_TOPIC_H
#define KM_ACCUMULATOR_TOPIC_H

#include "accumulator/api.h"
#include "records/format.h"

#include <endian.h>
#include <string.h>

typedef struct km_partition {
    km_batch *open;
    int64_t backlog;    /* the memory of its unsettled batches */
    uint32_t last_size; /* of its last batch, as a guess at the next */
    bool available;
} km_partition;

struct km_topic {
    km_accumulator *accumulator;
    km_partition *partitions;
    uint64_t reciprocal; /* of the count, in units of 2^-64 */
    int32_t count;
    int32_t capacity; /* never shrinks, as batches may outlive their partition */
    int32_t number;
    uint32_t batch_limit;
    int32_t sticky;
    int32_t rotation;
    int64_t sticky_bytes_left;
    km_partition staged;
};

static inline km_partition *km_topic_partition(km_topic *topic, int32_t partition) {
    return partition == KM_STAGED ? &topic->staged : &topic->partitions[partition];
}

/* MurmurHash2 with Kafka's seed. */
static inline uint32_t km_murmur2(const uint8_t *bytes, uint32_t length) {
    const uint32_t multiplier = 0x5bd1e995;
    uint32_t hash = 0x9747b28c ^ length;
    for (; length >= 4; bytes += 4, length -= 4) {
        uint32_t word;
        memcpy(&word, bytes, sizeof word);
        word = le32toh(word) * multiplier;
        hash = hash * multiplier ^ (word ^ word >> 24) * multiplier;
    }
    for (uint32_t i = 0; i < length; i++) hash ^= (uint32_t)bytes[i] << 8 * i;
    if (length > 0) hash *= multiplier;
    hash = (hash ^ hash >> 13) * multiplier;
    return hash ^ hash >> 15;
}

/* The partition for a record without a key. */
int32_t km_topic_stick(km_topic *topic, int64_t bytes);

/* The topic must have partitions. */
static inline int32_t km_topic_choose(km_topic *topic, const km_new_record *record) {
    if (record->key_length < 0)
        return km_topic_stick(topic, record->value_length + (int64_t)record->headers_length);
    const uint8_t *key = (const uint8_t *)record->key;
    uint32_t length = (uint32_t)record->key_length;
    uint32_t hash = topic->accumulator->crc32 ? crc32_gzip_refl(0, key, length)
                                              : km_murmur2(key, length) & INT32_MAX;
    /* hash % count, by Lemire's method, which spares a division. */
    uint64_t fraction = topic->reciprocal * hash;
    return (int32_t)((__uint128_t)fraction * (uint32_t)topic->count >> 64);
}

#endif
