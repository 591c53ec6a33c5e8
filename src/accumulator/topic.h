/* A topic's partitions, and the choice of one for a record. */
#ifndef KM_ACCUMULATOR_TOPIC_H
#define KM_ACCUMULATOR_TOPIC_H

#include "accumulator/api.h"

typedef struct km_partition {
    km_batch *open;
    int64_t backlog;    /* the memory of its unsettled batches */
    uint32_t last_size; /* of its last batch, as a guess at the next */
    bool available;
} km_partition;

struct km_topic {
    km_accumulator *accumulator;
    km_partition *partitions;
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

/* The topic must have partitions. */
int32_t km_topic_choose(km_topic *topic, const km_new_record *record);

#endif
