/* The few requests that the sink answers, in their last versions before the flexible encoding. */
#include "sink.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define LOG_END (INT64_C(1) << 50)

enum {
    PRODUCE = 0,
    FETCH = 1,
    LIST_OFFSETS = 2,
    METADATA = 3,
    FIND_COORDINATOR = 10,
    API_VERSIONS = 18,
    INIT_PRODUCER_ID = 22,
    ADD_PARTITIONS_TO_TXN = 24,
    END_TXN = 26
};
enum { UNKNOWN_PARTITION = 3, COORDINATOR_NOT_AVAILABLE = 15, UNSUPPORTED_VERSION = 35 };
enum { NODE_ID = 1 };

static const struct {
    int key, min, max;
} apis[] = {
    {PRODUCE, 0, 7},          {FETCH, 4, 11},
    {LIST_OFFSETS, 1, 5},     {METADATA, 1, 8},
    {FIND_COORDINATOR, 0, 2}, {API_VERSIONS, 0, 3},
    {INIT_PRODUCER_ID, 0, 1}, {ADD_PARTITIONS_TO_TXN, 0, 2},
    {END_TXN, 0, 2},
};

static _Atomic int64_t next_producer_id;

static void skip(connection *c, int64_t count) {
    take(c, count, NULL);
}

static void skip_string(connection *c) {
    int count = get(c, 2);
    if (count > 0) skip(c, count);
}

static void echo_name(connection *c) {
    int length = get(c, 2);
    if (length < 0) c->failed = true;
    if (c->failed) return;
    put(&c->out, 2, length);
    take(c, length, extend(&c->out, length));
}

static int echo_count(connection *c) {
    int count = get(c, 4);
    if (count < 0) count = 0;
    put(&c->out, 4, count);
    return count;
}

/* Loops over a request array whose reply has one element for each of its own. */
#define FOR_EACH(c) for (int left = echo_count(c); left > 0 && !(c)->failed; left--)

static bool exists(int partition) {
    return partition >= 0 && partition < sink.partitions;
}

static void api_versions(connection *c) {
    buffer *out = &c->out;
    bool too_new = c->version > 3, flexible = c->version == 3; /* too new: reply in v0 */
    put(out, 2, too_new ? UNSUPPORTED_VERSION : 0);
    if (flexible)
        put(out, 1, COUNT(apis) + 1);
    else
        put(out, 4, too_new ? 1 : COUNT(apis));
    for (size_t i = 0; i < COUNT(apis); i++) {
        if (too_new && apis[i].key != API_VERSIONS) continue;
        put(out, 2, apis[i].key);
        put(out, 2, apis[i].min);
        put(out, 2, apis[i].max);
        if (flexible) put(out, 1, 0); /* tagged fields */
    }
    if (c->version >= 1 && !too_new) put(out, 4, 0); /* throttle */
    if (flexible) put(out, 1, 0);
}

static void put_this_broker(buffer *out) {
    put(out, 4, NODE_ID);
    put_string(out, "127.0.0.1");
    put(out, 4, sink.port);
}

/* What follows a topic's name in a Metadata reply. */
static void put_topic(buffer *out, int version) {
    put(out, 1, 0); /* internal */
    put(out, 4, sink.partitions);
    for (int partition = 0; partition < sink.partitions; partition++) {
        put(out, 2, 0);
        put(out, 4, partition);
        put(out, 4, NODE_ID);
        if (version >= 7) put(out, 4, 0); /* leader epoch */
        put(out, 4, 1);
        put(out, 4, NODE_ID); /* replicas */
        put(out, 4, 1);
        put(out, 4, NODE_ID);             /* in sync */
        if (version >= 5) put(out, 4, 0); /* offline */
    }
    if (version >= 8) put(out, 4, INT32_MIN); /* authorized operations */
}

static void metadata(connection *c) {
    buffer *out = &c->out;
    int version = c->version, asked = get(c, 4);
    if (version >= 3) put(out, 4, 0); /* throttle */
    put(out, 4, 1);
    put_this_broker(out);
    put(out, 2, -1);                           /* rack */
    if (version >= 2) put_string(out, "sink"); /* cluster id */
    put(out, 4, NODE_ID);                      /* controller */
    int count = asked < 0 ? sink.topics : asked;
    put(out, 4, count);
    for (int i = 1; i <= count && !c->failed; i++) {
        put(out, 2, 0);
        if (asked < 0) {
            char name[32];
            snprintf(name, sizeof name, "bench-%d", i);
            put_string(out, name);
        } else {
            echo_name(c);
        }
        put_topic(out, version);
    }
    if (version >= 8) put(out, 4, INT32_MIN);
    if (asked < 0) sink.listings++;
}

/* It coordinates transactions, but no groups. */
static void find_coordinator(connection *c) {
    buffer *out = &c->out;
    skip_string(c);
    bool transaction = c->version >= 1 && get(c, 1) == 1;
    if (c->version >= 1) put(out, 4, 0); /* throttle */
    put(out, 2, transaction ? 0 : COORDINATOR_NOT_AVAILABLE);
    if (c->version >= 1) put(out, 2, -1); /* message */
    put_this_broker(out);
}

static void add_partitions_to_txn(connection *c) {
    skip_string(c);
    skip(c, 10);        /* producer id and epoch */
    put(&c->out, 4, 0); /* throttle */
    FOR_EACH(c) {
        echo_name(c);
        FOR_EACH(c) {
            put(&c->out, 4, get(c, 4));
            put(&c->out, 2, 0);
        }
    }
}

static void end_txn(connection *c) {
    skip_string(c);
    skip(c, 10); /* producer id and epoch */
    sink.commits += get(c, 1);
    put(&c->out, 4, 0); /* throttle */
    put(&c->out, 2, 0);
}

static void init_producer_id(connection *c) {
    buffer *out = &c->out;
    put(out, 4, 0);
    put(out, 2, 0);
    put(out, 8, ++next_producer_id);
    put(out, 2, 0);
}

/* Consumes one partition's batches, and returns how many records they hold. */
static int64_t read_records(connection *c) {
    int64_t size = get(c, 4), stop = c->left - size, records = 0;
    while (c->left > stop && !c->failed) {
        skip(c, 8); /* base offset */
        int64_t length = get(c, 4);
        skip(c, BATCH_HEADER - 16);
        records += get(c, 4);
        skip(c, length + 12 - BATCH_HEADER);
    }
    if (c->left != stop) c->failed = true;
    if (c->failed) return 0;
    sink.produced += records;
    sink.produced_bytes += size;
    return records;
}

/* Returns whether the client expects a reply. */
static bool produce(connection *c) {
    buffer *out = &c->out;
    int version = c->version;
    if (version >= 3) skip_string(c); /* transactional id */
    int acks = get(c, 2);
    skip(c, 4); /* timeout */
    FOR_EACH(c) {
        echo_name(c);
        FOR_EACH(c) {
            int partition = get(c, 4);
            int64_t records = read_records(c);
            int error = !exists(partition) ? UNKNOWN_PARTITION : 0;
            put(out, 4, partition);
            put(out, 2, error);
            put(out, 8, error ? -1 : sink.produced - records);
            if (version >= 2) put(out, 8, -1); /* log append time */
            if (version >= 5) put(out, 8, 0);  /* log start offset */
        }
    }
    if (version >= 1) put(out, 4, 0); /* throttle */
    return acks != 0;
}

static void list_offsets(connection *c) {
    buffer *out = &c->out;
    int version = c->version;
    skip(c, version >= 2 ? 5 : 4);    /* replica id, isolation level */
    if (version >= 2) put(out, 4, 0); /* throttle */
    FOR_EACH(c) {
        echo_name(c);
        FOR_EACH(c) {
            int partition = get(c, 4);
            if (version >= 4) skip(c, 4); /* leader epoch */
            bool latest = get(c, 8) == -1;
            put(out, 4, partition);
            put(out, 2, exists(partition) ? 0 : UNKNOWN_PARTITION);
            put(out, 8, -1);
            put(out, 8, latest ? LOG_END / 2 : 0); /* records follow both */
            if (version >= 4) put(out, 4, 0);
        }
    }
}

/* Appends whole batches from `offset` on, up to `limit` bytes. As in Kafka, a
 * reply's first batch is sent even if it is over the limit. Returns the size. */
static int64_t put_batches(connection *c, int partition, int64_t offset, int64_t limit) {
    size_t size_at = c->out.length;
    int64_t size = 0, records = 0, stagger = (int64_t)partition * pool.count / sink.partitions;
    bool valid = pool.count > 0 && exists(partition) && offset >= 0 && offset < LOG_END;
    put(&c->out, 4, 0);
    for (int64_t i = offset / pool.batch_records; valid && c->splice_count < MAX_SPLICES; i++) {
        const buffer *batch = &pool.batches[(i + stagger) % pool.count];
        if (c->splice_count && size + (int64_t)batch->length > limit) break;
        put(&c->out, 8, i * pool.batch_records);
        c->splices[c->splice_count].at = c->out.length;
        c->splices[c->splice_count++].batch = batch;
        size += batch->length;
        records += pool.batch_records;
    }
    store(c->out.data + size_at, 4, size);
    sink.fetched += records;
    return size;
}

static void fetch(connection *c) {
    buffer *out = &c->out;
    int version = c->version;
    skip(c, 12); /* replica id, max wait, min bytes */
    int64_t budget = get(c, 4);
    skip(c, version >= 7 ? 9 : 1); /* isolation level, session */
    put(out, 4, 0);                /* throttle */
    if (version >= 7) {
        put(out, 2, 0);
        put(out, 4, 0);
    } /* no error, no session */
    FOR_EACH(c) {
        echo_name(c);
        FOR_EACH(c) {
            int partition = get(c, 4);
            if (version >= 9) skip(c, 4); /* leader epoch */
            int64_t offset = get(c, 8);
            if (version >= 5) skip(c, 8); /* log start offset */
            int64_t limit = get(c, 4);
            put(out, 4, partition);
            put(out, 2, exists(partition) ? 0 : UNKNOWN_PARTITION);
            put(out, 8, LOG_END);
            put(out, 8, LOG_END);               /* high watermark, last stable */
            if (version >= 5) put(out, 8, 0);   /* log start offset */
            put(out, 4, 0);                     /* aborted transactions */
            if (version >= 11) put(out, 4, -1); /* preferred replica */
            budget -= put_batches(c, partition, offset, MIN(limit, budget));
        }
    }
}

static bool supported(int key, int version) {
    for (size_t i = 0; i < COUNT(apis); i++)
        if (apis[i].key == key) return version >= apis[i].min && version <= apis[i].max;
    return false;
}

void serve_request(connection *c) {
    c->out.length = 0;
    c->splice_count = 0;
    c->left = 4;
    c->left = get(c, 4);
    int key = get(c, 2);
    c->version = get(c, 2);
    put(&c->out, 4, 0);         /* size, set by send_reply */
    put(&c->out, 4, get(c, 4)); /* correlation id */
    skip_string(c);             /* client id */
    if (!c->failed && key != API_VERSIONS && !supported(key, c->version)) {
        fprintf(stderr, "sink: closing on unsupported api %d v%d\n", key, c->version);
        c->failed = true;
    }
    if (c->failed) return;
    bool reply = true;
    switch (key) {
    case PRODUCE:
        reply = produce(c);
        break;
    case FETCH:
        fetch(c);
        break;
    case LIST_OFFSETS:
        list_offsets(c);
        break;
    case METADATA:
        metadata(c);
        break;
    case FIND_COORDINATOR:
        find_coordinator(c);
        break;
    case API_VERSIONS:
        api_versions(c);
        break;
    case INIT_PRODUCER_ID:
        init_producer_id(c);
        break;
    case ADD_PARTITIONS_TO_TXN:
        add_partitions_to_txn(c);
        break;
    case END_TXN:
        end_txn(c);
        break;
    }
    skip(c, c->left);
    if (reply) send_reply(c);
}
