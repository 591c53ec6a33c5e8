#include "accumulator/topic.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Java's default batch size. Our batches may be far larger, but a quiet producer must not stay on
 * one partition for a megabyte. */
enum { STICKY_BYTES = 16 << 10, RECORD_OVERHEAD = 8 };

km_topic *km_topic_new(km_accumulator *accumulator, int32_t number, uint32_t batch_limit) {
    km_topic *topic = km_allocate(sizeof *topic);
    topic->accumulator = accumulator;
    topic->number = number;
    topic->batch_limit = batch_limit;
    return topic;
}

void km_topic_free(km_topic *topic) {
    free(topic->partitions);
    free(topic);
}

void km_topic_set_batch_limit(km_topic *topic, uint32_t batch_limit) {
    topic->batch_limit = batch_limit;
}

void km_topic_set_partitions(km_topic *topic, int32_t count) {
    if (count > topic->capacity) {
        size_t each = sizeof *topic->partitions;
        topic->partitions = km_reallocate(topic->partitions, (size_t)count * each);
        memset(topic->partitions + topic->capacity, 0, (size_t)(count - topic->capacity) * each);
        topic->capacity = count;
    }
    topic->count = count;
    topic->reciprocal = UINT64_MAX / (uint32_t)count + 1;
    topic->sticky = topic->rotation = (int32_t)(km_random() * count);
    topic->sticky_bytes_left = 0;
}

void km_topic_set_available(km_topic *topic, int32_t partition, bool available) {
    topic->partitions[partition].available = available;
    if (!available && partition == topic->sticky) topic->sticky_bytes_left = 0;
}

/* Partitions take turns, but one that is far behind loses its turn to one picked at random. */
static int32_t next_sticky(km_topic *topic) {
    for (int32_t tried = 0; tried < topic->count; tried++) {
        topic->rotation = (topic->rotation + 1) % topic->count;
        if (topic->partitions[topic->rotation].available) break;
    }
    int32_t other = (int32_t)(km_random() * topic->count);
    int64_t lag = topic->partitions[topic->rotation].backlog - topic->partitions[other].backlog;
    bool behind = lag > topic->accumulator->request_limit;
    return behind && topic->partitions[other].available ? other : topic->rotation;
}

int32_t km_topic_stick(km_topic *topic, int64_t bytes) {
    if (topic->sticky_bytes_left <= 0) {
        topic->sticky = next_sticky(topic);
        topic->sticky_bytes_left = MIN(topic->batch_limit, STICKY_BYTES);
    }
    topic->sticky_bytes_left -= bytes + RECORD_OVERHEAD;
    return topic->sticky;
}
