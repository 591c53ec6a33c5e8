#include "accumulator/topic.h"
#include "base/memory.h"
#include "records/writer.h"

#include <stdlib.h>
#include <time.h>

enum {
    BATCH_OVERHEAD = 640, /* what C and Lua keep about a batch, beside its bytes */
    TURN_BYTES = 512 << 10,
    EARLY_TURN_BYTES = 16 << 10, /* enough when something is due */
    WORTHY_BATCH = 8 << 10,      /* smaller ones cost more to send than to fill, so they linger */
    STAGED_WEIGHT = 16,          /* turns come sooner while a topic waits for its metadata */
};

km_accumulator *km_accumulator_new(void) {
    km_accumulator *accumulator = km_allocate(sizeof *accumulator);
    accumulator->fresh_end = &accumulator->fresh;
    accumulator->process = km_this_process();
    accumulator->forks = accumulator->process->forks;
    return accumulator;
}

void km_accumulator_free(km_accumulator *accumulator) {
    free(accumulator);
}

km_batch *km_accumulator_take(km_accumulator *accumulator) {
    km_batch *batch = accumulator->fresh;
    accumulator->bytes_since_take = accumulator->fresh_count = 0;
    accumulator->fresh = batch ? batch->next_fresh : NULL;
    if (!accumulator->fresh) accumulator->fresh_end = &accumulator->fresh;
    return batch;
}

static void read_clocks(km_accumulator *accumulator) {
    accumulator->now = km_now();
    accumulator->wall_clock_ms = (int64_t)km_wall_clock_ms();
}

/* The precise clocks cost as much as the rest of a record, so they are read only when the coarse
 * one moves, every few milliseconds, and when a record finds nothing lingering. */
static bool clock_ticked(km_accumulator *accumulator) {
    struct timespec coarse;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse);
    int64_t tick = coarse.tv_sec * INT64_C(1000000000) + coarse.tv_nsec;
    bool ticked = tick != accumulator->tick;
    accumulator->tick = tick;
    if (ticked || accumulator->bytes_since_take == 0) read_clocks(accumulator);
    return ticked;
}

static void charge(km_batch *batch, uint32_t memory) {
    int64_t change = (int64_t)memory - batch->charged;
    batch->topic->accumulator->memory += (double)change;
    km_topic_partition(batch->topic, batch->partition)->backlog += change;
    batch->charged = memory;
}

static void update_charge(km_batch *batch) {
    charge(batch, batch->writer.memory + BATCH_OVERHEAD);
}

static km_batch *new_batch(km_topic *topic, int32_t partition, const km_writer *writer) {
    km_batch *batch = km_allocate(sizeof *batch);
    batch->writer = *writer;
    batch->topic = topic;
    batch->topic_number = topic->number;
    batch->partition = partition;
    batch->id = ++topic->accumulator->newest_id;
    batch->created = topic->accumulator->now;
    update_charge(batch);
    return batch;
}

static inline int accepted(km_accumulator *accumulator, const km_batch *batch,
                           const km_new_record *record, size_t length) {
    accumulator->last_batch_id = batch->id;
    accumulator->last_index = batch->writer.count - 1;
    accumulator->last_timestamp = (double)record->timestamp;
    accumulator->process->undelivered++;
    accumulator->bytes_since_take += length;
    accumulator->bytes_since_turn +=
        batch->partition == KM_STAGED ? STAGED_WEIGHT * length : length;
    /* A little short of a request, or the last batch would spill into one of its own. */
    size_t almost_full = accumulator->request_limit - accumulator->request_limit / 32;
    bool worth_sending = accumulator->bytes_since_take >= almost_full &&
                         accumulator->bytes_since_take >= accumulator->fresh_count * WORTHY_BATCH;
    return worth_sending ? KM_APPEND_DUE : 0;
}

static bool has_room(const km_accumulator *accumulator, double bytes) {
    return accumulator->memory + bytes <= accumulator->memory_limit;
}

static int start_batch(km_topic *topic, int32_t partition, const km_new_record *record,
                       bool budgeted) {
    km_accumulator *accumulator = topic->accumulator;
    km_partition *slot = km_topic_partition(topic, partition);
    km_writer writer = {0};
    size_t length = km_writer_measure(&writer, record);
    size_t size = km_writer_size_with(&writer, length);
    if (budgeted) {
        double needed = (double)(km_writer_memory_for(size) + BATCH_OVERHEAD);
        if (size > accumulator->request_limit || needed > accumulator->memory_limit)
            return KM_APPEND_TOO_LARGE;
        if (!has_room(accumulator, needed)) return KM_APPEND_FULL;
        bool plentiful = 4 * (accumulator->memory + KM_CHUNK_SIZE) < accumulator->memory_limit;
        if (plentiful && slot->last_size > size) km_writer_reserve(&writer, slot->last_size);
    }
    if (!km_writer_spread(&writer, record, length)) {
        km_writer_clear(&writer);
        return KM_APPEND_NO_MEMORY;
    }

    int requests = (accumulator->fresh ? 0 : KM_APPEND_FIRST) | (slot->open ? KM_APPEND_DUE : 0);
    km_batch *batch = slot->open = new_batch(topic, partition, &writer);
    accumulator->fresh_count++;
    *accumulator->fresh_end = batch;
    accumulator->fresh_end = &batch->next_fresh;
    return requests | accepted(accumulator, batch, record, length);
}

static inline bool takes_more(const km_topic *topic, const km_batch *batch, size_t size) {
    const km_accumulator *accumulator = topic->accumulator;
    return size <= topic->batch_limit &&
           accumulator->now - batch->created <= accumulator->open_seconds;
}

/* For a record that does not simply go at the end of its partition's open batch. It takes a copy,
 * which lets the caller keep its own in registers. */
static int add_with_care(km_topic *topic, km_new_record record, int32_t partition, bool budgeted) {
    km_accumulator *accumulator = topic->accumulator;
    km_batch *batch = km_topic_partition(topic, partition)->open;
    if (!batch) return start_batch(topic, partition, &record, budgeted);
    km_writer *writer = &batch->writer;
    size_t length = km_writer_measure(writer, &record);
    size_t size = km_writer_size_with(writer, length);
    if (!takes_more(topic, batch, size)) return start_batch(topic, partition, &record, budgeted);
    double growth = (double)km_writer_memory_for(size) - writer->memory;
    if (budgeted && !has_room(accumulator, growth))
        return start_batch(topic, partition, &record, budgeted); /* a small one may still fit */
    if (!km_writer_spread(writer, &record, length)) return KM_APPEND_NO_MEMORY;
    update_charge(batch);
    return accepted(accumulator, batch, &record, length);
}

__attribute__((always_inline)) static inline int add(km_topic *topic, const km_new_record *record,
                                                     int32_t partition, bool budgeted) {
    if (partition == KM_ANY_PARTITION && topic->count > 0) {
        partition = km_topic_choose(topic, record);
    } else if (partition < 0 || partition >= topic->count) {
        partition = KM_STAGED;
    }
    km_batch *batch = km_topic_partition(topic, partition)->open;
    if (batch) {
        size_t length = km_writer_measure(&batch->writer, record);
        size_t size = km_writer_size_with(&batch->writer, length);
        if (size <= batch->writer.memory && takes_more(topic, batch, size)) {
            km_writer_put(&batch->writer, record, length);
            return accepted(topic->accumulator, batch, record, length);
        }
    }
    return add_with_care(topic, *record, partition, budgeted);
}

__attribute__((always_inline)) static inline int
append(km_topic *topic, const char *key, int32_t key_length, const char *value,
       int32_t value_length, const km_headers *headers, int32_t partition, double timestamp) {
    km_accumulator *accumulator = topic->accumulator;
    if (accumulator->forks != accumulator->process->forks) return KM_APPEND_FORKED;
    if (clock_ticked(accumulator)) accumulator->bytes_since_turn = TURN_BYTES;
    km_new_record record =
        km_new_record_of(key, key_length, value, value_length, headers,
                         timestamp < 0 ? accumulator->wall_clock_ms : (int64_t)timestamp);
    int status = add(topic, &record, partition, true);
    if (status < 0) return status;
    if (accumulator->bytes_since_turn < (status & KM_APPEND_DUE ? EARLY_TURN_BYTES : TURN_BYTES))
        return status;
    accumulator->bytes_since_turn = 0;
    return status | KM_APPEND_TURN;
}

int km_topic_append(km_topic *topic, const char *key, int32_t key_length, const char *value,
                    int32_t value_length, const km_headers *headers, int32_t partition,
                    double timestamp) {
    return append(topic, key, key_length, value, value_length, headers, partition, timestamp);
}

int km_topic_append_plain(km_topic *topic, const char *key, int32_t key_length, const char *value,
                          int32_t value_length) {
    return append(topic, key, key_length, value, value_length, NULL, KM_ANY_PARTITION, -1);
}

int km_topic_move(km_topic *topic, const km_new_record *record, int32_t partition) {
    return add(topic, record, partition, false);
}

int32_t km_batch_close(km_batch *batch) {
    km_partition *slot = km_topic_partition(batch->topic, batch->partition);
    if (slot->open == batch) {
        slot->open = NULL;
        slot->last_size = batch->writer.plain_size;
    }
    return batch->writer.count;
}

int km_batch_seal(km_batch *batch, int64_t producer_id, int epoch, int32_t sequence) {
    const km_accumulator *accumulator = batch->topic->accumulator;
    if (km_writer_compress(&batch->writer, accumulator->codec, accumulator->level) < 0) return -1;
    update_charge(batch);
    km_writer_stamp(&batch->writer, 0, producer_id, epoch, sequence, accumulator->transactional);
    return 0;
}

int km_batch_replay(const km_batch *batch, km_replay *replay) {
    return km_replay_start(replay, &batch->writer) ? 0 : -1;
}

km_batch *km_batch_split(km_batch *batch, int32_t keep) {
    km_replay replay;
    if (!km_replay_start(&replay, &batch->writer)) return NULL;
    km_writer parts[2] = {0};
    bool intact = true;
    for (int32_t index = 0; intact && index < batch->writer.count; index++) {
        km_writer *part = &parts[index >= keep];
        km_replay_next(&replay);
        intact = km_writer_spread(part, &replay.record, km_writer_measure(part, &replay.record));
    }
    km_buffer_release(replay.buffer);
    if (!intact) {
        km_writer_clear(&parts[0]);
        km_writer_clear(&parts[1]);
        return NULL;
    }
    km_writer_clear(&batch->writer);
    batch->writer = parts[0];
    update_charge(batch);
    return new_batch(batch->topic, batch->partition, &parts[1]);
}

void km_batch_free(km_batch *batch) {
    batch->topic->accumulator->process->undelivered -= km_batch_close(batch);
    charge(batch, 0);
    km_writer_clear(&batch->writer);
    free(batch);
}
