/* A Kafka broker that is never the bottleneck, for measuring clients.
 *
 * Every topic exists. Produce is counted and acknowledged at once, and its payload is dropped
 * inside the kernel. Fetch serves an endless log. It stores nothing and checks no sequences. */
#ifndef BENCH_SINK_H
#define BENCH_SINK_H

#include "../arguments.h"

#include <openssl/ssl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

enum { BATCH_HEADER = 61, MAX_SPLICES = 16384 };

typedef struct {
    int port, topics, partitions, delay_ms;
    SSL_CTX *tls; /* NULL for plaintext */
    _Atomic long produced, produced_bytes, fetched, commits;
    _Atomic long listings; /* Metadata requests for all topics */
} sink_state;

extern sink_state sink;

/* buffer.c */

typedef struct {
    uint8_t *data;
    size_t length, capacity;
} buffer;

uint8_t *extend(buffer *out, size_t count);
void store(uint8_t *at, int width, uint64_t value);
void put(buffer *out, int width, int64_t value);
void put_bytes(buffer *out, const void *bytes, size_t count);
void put_string(buffer *out, const char *text);
void put_varint(buffer *out, int64_t value);

/* log.c: the batches that Fetch serves over and over, each of `batch_records` records. */

typedef struct {
    buffer *batches;
    long count, batch_records;
} batch_pool;

extern batch_pool pool;

void build_pool(char **argv);

/* connection.c: a blocking thread each. Requests are decoded as they stream in. */

typedef struct {
    int fd, version;
    SSL *tls;
    int delay_line; /* the pipe to the thread that sends late replies */
    bool failed;    /* after the end of input or a malformed request, reads yield 0 */
    int64_t left;   /* unread bytes of the current request */
    size_t position, end;
    uint8_t in[16384];
    buffer out;
    int splice_count; /* pooled batches, less their base offset, to send within `out` */
    struct {
        size_t at;
        const buffer *batch;
    } splices[MAX_SPLICES];
} connection;

void start_thread(void *(*run)(void *), void *argument);
void open_connection(int fd);
/* Consumes bytes of the request, and copies them unless `destination` is NULL. */
void take(connection *c, int64_t count, void *destination);
int64_t get(connection *c, int width);
void send_reply(connection *c);

/* requests.c */

void serve_request(connection *c);

#endif
