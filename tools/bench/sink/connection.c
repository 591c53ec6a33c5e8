#include "sink.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

void start_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument)) die("pthread_create", "failed");
    pthread_detach(thread);
}

static ssize_t refill(connection *c) {
    ssize_t got =
        c->tls ? SSL_read(c->tls, c->in, sizeof c->in) : recv(c->fd, c->in, sizeof c->in, 0);
    c->position = 0;
    c->end = MAX(got, 0);
    return got;
}

void take(connection *c, int64_t count, void *destination) {
    if (count < 0 || count > c->left)
        c->failed = true;
    else
        c->left -= count;
    while (count > 0 && !c->failed) {
        if (c->position < c->end) {
            int64_t step = MIN(count, (int64_t)(c->end - c->position));
            if (destination) destination = mempcpy(destination, c->in + c->position, step);
            c->position += step;
            count -= step;
        } else if (!destination && !c->tls && count > (int64_t)sizeof c->in) {
            ssize_t dropped = recv(c->fd, NULL, count, MSG_TRUNC);
            c->failed = dropped <= 0;
            count -= dropped;
        } else {
            c->failed = refill(c) <= 0;
        }
    }
}

int64_t get(connection *c, int width) {
    uint8_t bytes[8] = {0};
    take(c, width, bytes);
    uint64_t value = bytes[0] & 0x80 ? UINT64_MAX : 0;
    for (int i = 0; i < width; i++) value = value << 8 | bytes[i];
    return c->failed ? 0 : (int64_t)value;
}

/* Replies wait in a pipe for another thread, so that the delays of pipelined requests overlap as
 * they would on a network. */
typedef struct {
    struct timespec due;
    buffer bytes;
} late_reply;

typedef struct {
    int pipe, socket;
} delay_line;

static void *send_late_replies(void *argument) {
    delay_line *line = argument;
    for (late_reply reply; read(line->pipe, &reply, sizeof reply) == sizeof reply;) {
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &reply.due, NULL);
        send(line->socket, reply.bytes.data, reply.bytes.length, 0);
        free(reply.bytes.data);
    }
    close(line->pipe);
    close(line->socket);
    free(line);
    return NULL;
}

static int open_delay_line(int socket) {
    int ends[2];
    if (pipe(ends)) die("pipe", "failed");
    delay_line *line = must(malloc(sizeof *line), "malloc");
    *line = (delay_line){.pipe = ends[0], .socket = dup(socket)};
    start_thread(send_late_replies, line);
    return ends[1];
}

static void send_late(connection *c, buffer bytes) {
    late_reply reply = {.bytes = bytes};
    clock_gettime(CLOCK_MONOTONIC, &reply.due);
    long nanoseconds = reply.due.tv_nsec + sink.delay_ms * 1000000L;
    reply.due.tv_sec += nanoseconds / 1000000000;
    reply.due.tv_nsec = nanoseconds % 1000000000;
    c->failed = write(c->delay_line, &reply, sizeof reply) != sizeof reply;
}

static buffer join(const struct iovec *pieces, int count) {
    buffer joined = {0};
    for (int i = 0; i < count; i++) put_bytes(&joined, pieces[i].iov_base, pieces[i].iov_len);
    return joined;
}

void send_reply(connection *c) {
    struct iovec pieces[2 * MAX_SPLICES + 1];
    size_t from = 0, size = c->out.length - 4;
    int count = 0;
    for (int i = 0; i < c->splice_count; i++) {
        const buffer *batch = c->splices[i].batch;
        pieces[count++] = (struct iovec){c->out.data + from, c->splices[i].at - from};
        pieces[count++] = (struct iovec){batch->data + 8, batch->length - 8};
        from = c->splices[i].at;
        size += batch->length - 8;
    }
    pieces[count++] = (struct iovec){c->out.data + from, c->out.length - from};
    store(c->out.data, 4, size);

    if (c->tls) {
        buffer joined = join(pieces, count);
        c->failed = SSL_write(c->tls, joined.data, (int)joined.length) <= 0;
        free(joined.data);
    } else if (sink.delay_ms) {
        send_late(c, join(pieces, count));
    } else {
        /* The socket blocks and no signal has a handler, so a short write means that it broke. */
        for (int i = 0; i < count && !c->failed; i += IOV_MAX)
            c->failed = writev(c->fd, pieces + i, MIN(count - i, IOV_MAX)) < 0;
    }
}

static void *serve_connection(void *argument) {
    connection *c = argument;
    if (sink.tls) {
        c->tls = must(SSL_new(sink.tls), "SSL_new");
        c->failed = !SSL_set_fd(c->tls, c->fd) || SSL_accept(c->tls) != 1;
    }
    c->delay_line = sink.delay_ms ? open_delay_line(c->fd) : -1;
    while (!c->failed) serve_request(c);
    if (c->delay_line >= 0) close(c->delay_line);
    SSL_free(c->tls);
    close(c->fd);
    free(c->out.data);
    free(c);
    return NULL;
}

void open_connection(int fd) {
    connection *c = must(calloc(1, sizeof *c), "calloc");
    c->fd = fd;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    start_thread(serve_connection, c);
}
