/* Gathers a producer's records into batches, within a budget of memory.
 *
 * Each partition has at most one open batch. Lua takes over a new batch with km_accumulator_take
 * and decides all that happens to it; it goes on filling until Lua closes it. */
#ifndef KM_ACCUMULATOR_API_H
#define KM_ACCUMULATOR_API_H

#include "base/api.h"
#include "records/writer_api.h"

typedef struct km_topic km_topic;

enum {
    KM_ANY_PARTITION = -1, /* the partitioner picks one */
    KM_STAGED = -2,        /* not a partition: where records wait for the topic's metadata */
};

typedef struct km_batch {
    km_writer writer;
    struct km_batch *next_fresh;
    km_topic *topic;
    double id; /* rises with each new batch */
    double created;
    int32_t topic_number;
    int32_t partition;
    uint32_t charged; /* against the budget */
} km_batch;

typedef struct km_accumulator {
    /* Settings, which the caller fills in. */
    double memory_limit;
    double open_seconds; /* an older batch takes no more records, as they would expire with it */
    uint32_t request_limit;
    int32_t codec;
    int32_t level;
    bool crc32; /* hash keys with it, not with murmur2 */
    bool transactional;

    double memory;
    double newest_id;

    /* About the record that was added last. */
    double last_batch_id;
    double last_timestamp;
    int32_t last_index;

    /* Private. */
    km_batch *fresh;
    km_batch **fresh_end;
    km_process *process;
    uint32_t forks;
    size_t fresh_count;
    size_t bytes_since_take;
    size_t bytes_since_turn;
    int64_t tick;
    int64_t wall_clock_ms;
    double now;
} km_accumulator;

/* A record that was accepted gives 0 or a sum of these, each a request to the caller. */
enum {
    KM_APPEND_FIRST = 1, /* nothing was lingering before: start the clock */
    KM_APPEND_DUE = 2,   /* a batch or a request is full: send without lingering */
    KM_APPEND_TURN = 4,  /* it is time to let the loop turn */
};

enum {
    KM_APPEND_FULL = -1,
    KM_APPEND_TOO_LARGE = -2,
    KM_APPEND_NO_MEMORY = -3,
    KM_APPEND_FORKED = -4, /* the accumulator is the parent process's */
};

KM_API km_accumulator *km_accumulator_new(void);

/* Free its batches first, then its topics. */
KM_API void km_accumulator_free(km_accumulator *accumulator);

/* The oldest batch not yet taken, or NULL. The caller must km_batch_free it. */
KM_API km_batch *km_accumulator_take(km_accumulator *accumulator);

/* A topic with no partitions yet, so that its records are staged. */
KM_API km_topic *km_topic_new(km_accumulator *accumulator, int32_t number, uint32_t batch_limit);
KM_API void km_topic_free(km_topic *topic);
KM_API void km_topic_set_batch_limit(km_topic *topic, uint32_t batch_limit);
KM_API void km_topic_set_partitions(km_topic *topic, int32_t count);

/* Records without a key avoid partitions that are not available. */
KM_API void km_topic_set_available(km_topic *topic, int32_t partition, bool available);

/* Copies a record into a batch. One for a partition that the topic lacks is staged. A negative
 * timestamp means now; `headers` may be NULL. */
KM_API int km_topic_append(km_topic *topic, const char *key, int32_t key_length, const char *value,
                           int32_t value_length, const km_headers *headers, int32_t partition,
                           double timestamp);

/* The same with every default. Fewer arguments make an interpreted call much cheaper. */
KM_API int km_topic_append_plain(km_topic *topic, const char *key, int32_t key_length,
                                 const char *value, int32_t value_length);

/* The same for a record that was accepted before, so the budget cannot refuse it. */
KM_API int km_topic_move(km_topic *topic, const km_new_record *record, int32_t partition);

/* No more records join it. Returns their count. */
KM_API int32_t km_batch_close(km_batch *batch);

/* Makes a closed batch ready to send, and may be done again with other numbers. Returns 0, or -1
 * when memory has run out. */
KM_API int km_batch_seal(km_batch *batch, int64_t producer_id, int epoch, int32_t sequence);

/* Starts to read a closed batch back. Returns 0, or -1 when memory has run out. */
KM_API int km_batch_replay(const km_batch *batch, km_replay *replay);

/* Leaves `keep` records in a closed batch, and returns a new batch with the others. NULL, and no
 * change, when memory has run out. */
KM_API km_batch *km_batch_split(km_batch *batch, int32_t keep);

/* Its records count as settled. */
KM_API void km_batch_free(km_batch *batch);

#endif
