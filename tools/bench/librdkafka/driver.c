/* One sample of librdkafka. clients/shape.lua describes the arguments and the result. */
#include "../arguments.h"

#include <librdkafka/rdkafka.h>
#include <stdbool.h>
#include <time.h>

enum { MAX_TRIPS = 1 << 20, POLL_RECORDS = 1000 };

static char **arguments;
static double seconds, start_wall, start_cpu;
static long total, total_at_start, delivered;

static long setting(const char *name) {
    return (long)number_argument(arguments, name);
}

static double read_clock(clockid_t id) {
    struct timespec now;
    clock_gettime(id, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double elapsed(void) {
    return read_clock(CLOCK_MONOTONIC) - start_wall;
}

static void start_clocks(void) {
    total_at_start = total;
    start_wall = read_clock(CLOCK_MONOTONIC);
    start_cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

static void report(void) {
    double wall = elapsed(), cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID) - start_cpu;
    printf("records=%ld total=%ld wall_s=%f cpu_s=%f", total - total_at_start, total, wall, cpu);
}

static void set(rd_kafka_conf_t *conf, const char *name, const char *value) {
    char problem[512];
    if (rd_kafka_conf_set(conf, name, value, problem, sizeof problem)) die(name, problem);
}

static rd_kafka_t *new_client(rd_kafka_type_t type, rd_kafka_conf_t *conf) {
    char problem[512];
    set(conf, "bootstrap.servers", text_argument(arguments, "address"));
    set(conf, "socket.nagle.disable", "true");
    if (*text_argument(arguments, "certificate")) {
        set(conf, "security.protocol", "ssl");
        set(conf, "ssl.ca.location", text_argument(arguments, "certificate"));
    }
    rd_kafka_t *client = rd_kafka_new(type, conf, problem, sizeof problem);
    if (!client) die("rd_kafka_new", problem);
    return client;
}

static const char *topic_name(long index) {
    static char name[256];
    snprintf(name, sizeof name, "%s-%ld", text_argument(arguments, "topic"), index + 1);
    return name;
}

/* ---- Producing ---- */

static rd_kafka_t *producer;
static rd_kafka_topic_t **topics;
static long topic_count, header_count;
static corpus values;
static char keys[KEY_COUNT][KEY_BYTES + 1], header_names[9][16];

static void on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *opaque) {
    (void)client, (void)opaque;
    if (message->err) die("delivery", rd_kafka_err2str(message->err));
    delivered++;
}

static int32_t by_last_byte(const rd_kafka_topic_t *topic, const void *key, size_t length,
                            int32_t partitions, void *opaque, void *message_opaque) {
    (void)topic, (void)opaque, (void)message_opaque;
    return ((const unsigned char *)key)[length - 1] % partitions;
}

static void load_records(void) {
    values = read_corpus(arguments);
    for (long i = 0; i < KEY_COUNT; i++) format_key(keys[i], i);
    header_count = setting("headers");
    if (header_count > 9) die("headers", "at most 9");
    for (int i = 0; i < 9; i++) snprintf(header_names[i], sizeof *header_names, "header-%d", i + 1);
}

static void open_producer(bool one_at_a_time) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    const char *codec = text_argument(arguments, "codec");
    set(conf, "enable.idempotence", "true");
    set(conf, "acks", "all");
    set(conf, "batch.size", "1000000");
    set(conf, "batch.num.messages", setting("single") ? "1" : "100000");
    set(conf, "linger.ms", one_at_a_time ? "0" : setting("roomy") ? "50" : "5");
    set(conf, "queue.buffering.max.messages", setting("roomy") ? "500000" : "100000");
    set(conf, "queue.buffering.max.kbytes", setting("roomy") ? "262144" : "32768");
    if (setting("single")) set(conf, "queue.buffering.max.messages", "5000");
    set(conf, "partitioner", "murmur2_random");
    set(conf, "compression.type", codec);
    if (strcmp(codec, "gzip") == 0) set(conf, "compression.level", "1");
    if (setting("transaction_records"))
        set(conf, "transactional.id", text_argument(arguments, "id"));
    /* Between two transactions, the default sleeps for 100 ms whenever the broker is not ready. */
    if (setting("transaction_records")) set(conf, "retry.backoff.ms", "2");
    if (!one_at_a_time && !setting("on_delivery")) set(conf, "delivery.report.only.error", "true");
    if (setting("partitioner"))
        rd_kafka_topic_conf_set_partitioner_cb(rd_kafka_conf_get_default_topic_conf(conf),
                                               by_last_byte);
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    producer = new_client(RD_KAFKA_PRODUCER, conf);
    topic_count = setting("topics");
    topics = must(calloc(topic_count, sizeof(rd_kafka_topic_t *)), "calloc");
    for (long i = 0; i < topic_count; i++)
        topics[i] = rd_kafka_topic_new(producer, topic_name(i), NULL);
}

static rd_kafka_resp_err_t try_send(rd_kafka_topic_t *topic, char *key, char *value) {
    if (!header_count) {
        int failed = rd_kafka_produce(topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, value,
                                      values.value_bytes, key, KEY_BYTES, NULL);
        return failed ? rd_kafka_last_error() : RD_KAFKA_RESP_ERR_NO_ERROR;
    }
    rd_kafka_headers_t *headers = rd_kafka_headers_new(header_count);
    for (long i = 0; i < header_count; i++)
        rd_kafka_header_add(headers, header_names[i], -1, HEADER_VALUE, sizeof HEADER_VALUE - 1);
    rd_kafka_resp_err_t error = rd_kafka_producev(
        producer, RD_KAFKA_V_RKT(topic), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_KEY(key, KEY_BYTES), RD_KAFKA_V_VALUE(value, values.value_bytes),
        RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_END);
    if (error) rd_kafka_headers_destroy(headers);
    return error;
}

static void send_next(void) {
    static long topic, key, value;
    rd_kafka_resp_err_t error;
    while (
        (error = try_send(topics[topic], keys[key], values.values + value * values.value_bytes))) {
        if (error != RD_KAFKA_RESP_ERR__QUEUE_FULL) die("produce", rd_kafka_err2str(error));
        rd_kafka_poll(producer, 1);
    }
    if (++topic == topic_count) topic = 0;
    if (++key == KEY_COUNT) key = 0;
    if (++value == values.count) value = 0;
    total++;
}

static void send_and_wait(void) {
    for (send_next(); delivered < total;) rd_kafka_poll(producer, 100);
}

static void flush(void) {
    if (rd_kafka_flush(producer, 60000)) die("flush", "timed out");
}

static void run_produce(void) {
    long stride = setting("stride");
    load_records();
    open_producer(false);
    while (total < topic_count) send_next();
    flush();
    for (start_clocks(); elapsed() < seconds; rd_kafka_poll(producer, 0))
        for (long i = 0; i < stride; i++) send_next();
    flush();
    report();
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void run_round_trips(void) {
    static double trips[MAX_TRIPS];
    long count = 0;
    load_records();
    open_producer(true);
    send_and_wait();
    start_clocks();
    for (double began; (began = elapsed()) < seconds && count < MAX_TRIPS;) {
        send_and_wait();
        trips[count++] = (elapsed() - began) * 1e6;
    }
    report();
    qsort(trips, count, sizeof *trips, compare_doubles);
    printf(" p50_us=%f p99_us=%f", trips[count / 2], trips[count * 99 / 100]);
}

static void run_first(void) {
    load_records();
    start_clocks();
    open_producer(true);
    send_and_wait();
    report();
}

static void check(rd_kafka_error_t *error) {
    if (error) die("transaction", rd_kafka_error_string(error));
}

static void transact(long records) {
    check(rd_kafka_begin_transaction(producer));
    while (records--) send_next();
    check(rd_kafka_commit_transaction(producer, -1));
}

static void run_transactions(void) {
    long records = setting("transaction_records");
    load_records();
    open_producer(true); /* without delivery reports, its flush sleeps for 10 ms */
    check(rd_kafka_init_transactions(producer, -1));
    transact(records);
    for (start_clocks(); elapsed() < seconds;) transact(records);
    report();
}

/* ---- Listing topics ---- */

static long partitions_listed;

static void list_topics(rd_kafka_t *client) {
    const rd_kafka_metadata_t *reply;
    rd_kafka_resp_err_t error = rd_kafka_metadata(client, 1, NULL, &reply, 30000);
    if (error) die("metadata", rd_kafka_err2str(error));
    for (int i = 0; i < reply->topic_cnt; i++) partitions_listed += reply->topics[i].partition_cnt;
    rd_kafka_metadata_destroy(reply);
    total++;
}

static void run_requests(void) {
    rd_kafka_t *client = new_client(RD_KAFKA_PRODUCER, rd_kafka_conf_new());
    list_topics(client);
    for (start_clocks(); elapsed() < seconds;) list_topics(client);
    report();
    printf(" partitions_listed=%ld", partitions_listed);
}

/* ---- Consuming ---- */

static long value_bytes_read;

static void consume_some(rd_kafka_queue_t *queue, long limit) {
    rd_kafka_message_t *messages[POLL_RECORDS];
    /* The call waits for all that it is asked for. */
    long wanted = total == 0 ? 1 : limit - total < POLL_RECORDS ? limit - total : POLL_RECORDS;
    ssize_t count = rd_kafka_consume_batch_queue(queue, 10, messages, wanted);
    for (ssize_t i = 0; i < count; i++) {
        rd_kafka_headers_t *headers;
        const void *header;
        size_t size;
        if (messages[i]->err) die("consume", rd_kafka_message_errstr(messages[i]));
        if (header_count && (rd_kafka_message_headers(messages[i], &headers) ||
                             rd_kafka_header_get_last(headers, "header-1", &header, &size)))
            die("consume", "a header is missing");
        value_bytes_read += (long)messages[i]->len;
        rd_kafka_message_destroy(messages[i]);
        total++;
    }
}

static void run_consume(void) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    set(conf, "group.id", "bench");
    set(conf, "enable.auto.commit", "false");
    set(conf, "enable.auto.offset.store", "false");
    set(conf, "check.crcs", "true");
    /* The default idles for a second whenever the queue fills. */
    set(conf, "fetch.queue.backoff.ms", "1");
    if (setting("roomy")) set(conf, "max.partition.fetch.bytes", "8388608");
    if (setting("roomy")) set(conf, "queued.min.messages", "500000");
    rd_kafka_t *consumer = new_client(RD_KAFKA_CONSUMER, conf);
    rd_kafka_poll_set_consumer(consumer);

    rd_kafka_topic_partition_list_t *assignment = rd_kafka_topic_partition_list_new(1);
    for (long topic = 0; topic < setting("topics"); topic++)
        for (int partition = 0; partition < setting("partitions"); partition++)
            rd_kafka_topic_partition_list_add(assignment, topic_name(topic), partition)->offset = 0;
    rd_kafka_resp_err_t error = rd_kafka_assign(consumer, assignment);
    if (error) die("assign", rd_kafka_err2str(error));

    rd_kafka_queue_t *queue = rd_kafka_queue_get_consumer(consumer);
    long limit = setting("limit");
    header_count = setting("headers");
    while (total == 0) consume_some(queue, limit);
    for (start_clocks(); elapsed() < seconds && total < limit;) consume_some(queue, limit);
    report();
    printf(" value_bytes_read=%ld", value_bytes_read);
}

static void run_join(void) {
    start_clocks();
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    set(conf, "group.id", text_argument(arguments, "id"));
    set(conf, "auto.offset.reset", "earliest");
    rd_kafka_t *consumer = new_client(RD_KAFKA_CONSUMER, conf);
    rd_kafka_poll_set_consumer(consumer);
    rd_kafka_topic_partition_list_t *subscription = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(subscription, topic_name(0), RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t error = rd_kafka_subscribe(consumer, subscription);
    if (error) die("subscribe", rd_kafka_err2str(error));
    while (total == 0) consume_some(rd_kafka_queue_get_consumer(consumer), 1);
    report();
    printf(" value_bytes_read=%ld", value_bytes_read);
}

static const struct {
    const char *name;
    void (*run)(void);
} modes[] = {
    {"produce", run_produce},   {"round-trips", run_round_trips},
    {"first", run_first},       {"transactions", run_transactions},
    {"requests", run_requests}, {"consume", run_consume},
    {"join", run_join},         {NULL, NULL},
};

int main(int argc, char **argv) {
    if (argc == 1) return 0; /* for the time that loading takes */
    arguments = argv;
    seconds = number_argument(argv, "seconds");
    const char *name = text_argument(argv, "mode");
    int mode = 0;
    while (modes[mode].name && strcmp(modes[mode].name, name) != 0) mode++;
    if (!modes[mode].name) die("unknown mode", name);
    modes[mode].run();
    printf("\n");
    fflush(stdout);
    getchar(); /* stays for its peak memory to be read */
    _Exit(0);
}
