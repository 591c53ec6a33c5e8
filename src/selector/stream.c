#include "selector/stream.h"

#include "base/memory.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>

/* The budget keeps one busy socket from holding up the rest, or nginx. */
enum { PIECES = 256, READ_BUDGET = 8 << 20 };

static void watch(km_stream *stream, int events) {
    km_loop_watch(stream->loop, &stream->io, stream->io.fd, events);
}

static void fail(km_stream *stream, const km_failure *failure) {
    stream->handlers->failed(stream, failure, km_now());
}

static void deliver(km_stream *stream) {
    km_buffer *frame = km_framer_take(&stream->framer);
    if (frame) stream->handlers->frame(stream, frame, km_now());
}

static bool feed(km_stream *stream, const uint8_t *bytes, size_t length, km_failure *failure) {
    while (length && stream->phase == KM_STREAM_OPEN) {
        ptrdiff_t used = km_framer_feed(&stream->framer, bytes, length, failure);
        if (used < 0) return false;
        bytes += used;
        length -= used;
        deliver(stream);
    }
    return true;
}

/* One read: into the frame itself if much of it is to come, else into the loop's scratch space,
 * where several small frames may land. `drained` tells that the read came up short. */
static ssize_t read_once(km_stream *stream, bool *drained, km_failure *failure) {
    km_transport *transport = stream->transport;
    ptrdiff_t room = km_framer_room(&stream->framer, failure);
    if (room < 0) return KM_IO_FAILED;
    km_buffer *frame = room >= KM_SCRATCH_BYTES ? stream->framer.frame : NULL;
    uint8_t *into = frame ? frame->data + frame->length : stream->loop->scratch;
    ssize_t size = frame ? room : KM_SCRATCH_BYTES;
    ssize_t got = transport->methods->read(transport, into, size, failure);
    *drained = got < size;
    if (got <= 0) return got;
    if (!frame) return feed(stream, into, got, failure) ? got : KM_IO_FAILED;
    frame->length += got;
    deliver(stream);
    return got;
}

static void fail_reading(km_stream *stream, const km_failure *failure) {
    km_failure cut;
    if (failure->kind == KM_FAILURE_NETWORK && km_framer_midway(&stream->framer))
        failure = km_fail(&cut, KM_FAILURE_PROTOCOL, "a reply was cut short: %s", failure->message);
    fail(stream, failure);
}

/* `to_the_end` goes on after a short read, to learn how a dying connection ended. */
static void read_frames(km_stream *stream, bool to_the_end) {
    km_failure failure;
    for (ssize_t budget = READ_BUDGET; stream->phase == KM_STREAM_OPEN;) {
        bool drained = false;
        ssize_t got = read_once(stream, &drained, &failure);
        if (got == KM_IO_FAILED) fail_reading(stream, &failure);
        if (got == KM_IO_WANTS_WRITE) watch(stream, EV_READ | EV_WRITE);
        if (got <= 0 || stream->phase != KM_STREAM_OPEN) return;
        budget -= got;
        bool enough = budget <= 0 || (drained && !to_the_end);
        if (enough && !stream->transport->methods->has_input(stream->transport)) return;
    }
}

void km_stream_flush(km_stream *stream) {
    km_list_remove(&stream->flush.link);
    if (stream->phase != KM_STREAM_OPEN) return;
    km_failure failure;
    if (stream->out_of_memory) {
        fail(stream, km_fail(&failure, KM_FAILURE_NETWORK, "out of memory for a request"));
        return;
    }
    km_output *output = &stream->output;
    ssize_t result = KM_IO_DONE;
    while (output->written < output->queued && result >= 0) {
        struct iovec pieces[PIECES];
        int count = km_output_peek(output, pieces, PIECES);
        result = stream->transport->methods->write(stream->transport, pieces, count, &failure);
        if (result > 0) km_output_advance(output, result);
    }
    if (stream->handlers->wrote) stream->handlers->wrote(stream, stream->loop->now);
    /* What the broker sent before it closed may be replies, or a TLS alert that says why. */
    if (result == KM_IO_FAILED) read_frames(stream, true);
    if (stream->phase != KM_STREAM_OPEN) return;
    if (result == KM_IO_FAILED)
        fail(stream, &failure);
    else
        watch(stream, result == KM_IO_WANTS_WRITE ? EV_READ | EV_WRITE : EV_READ);
}

static void handshake(km_stream *stream) {
    km_failure failure;
    ssize_t result = stream->transport->methods->handshake(stream->transport, &failure);
    if (result == KM_IO_FAILED) {
        fail(stream, &failure);
        return;
    }
    watch(stream, result == KM_IO_WANTS_WRITE ? EV_WRITE : EV_READ);
    if (result != KM_IO_DONE) return;
    stream->phase = KM_STREAM_OPEN;
    stream->handlers->opened(stream, km_now());
}

static void finish_connecting(km_stream *stream) {
    km_failure failure;
    int error = 0;
    getsockopt(stream->io.fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error) {
        fail(stream, km_fail(&failure, KM_FAILURE_NETWORK, "%s", strerror(error)));
        return;
    }
    stream->phase = KM_STREAM_HANDSHAKING;
    stream->transport = stream->handlers->connected(stream, stream->io.fd, &failure);
    if (stream->transport)
        handshake(stream);
    else
        fail(stream, &failure);
}

static void on_io(struct ev_loop *ev, ev_io *io, int events) {
    (void)ev;
    km_stream *stream = KM_CONTAINER(io, km_stream, io);
    if (stream->phase == KM_STREAM_CONNECTING) {
        finish_connecting(stream);
    } else if (stream->phase == KM_STREAM_HANDSHAKING) {
        handshake(stream);
    } else {
        if (events & EV_READ) read_frames(stream, false);
        if (events & EV_WRITE) km_stream_flush(stream);
    }
}

static void flush_job(km_job *job, double now) {
    (void)now;
    km_stream_flush(KM_CONTAINER(job, km_stream, flush));
}

void km_stream_init(km_stream *stream, km_loop *loop, const km_stream_handlers *handlers,
                    uint32_t frame_limit) {
    *stream = (km_stream){.loop = loop, .handlers = handlers, .framer.limit = frame_limit};
    ev_init(&stream->io, on_io);
    stream->io.fd = -1;
    km_job_init(&stream->flush, flush_job);
}

static void set_option(int fd, int level, int name, int value) {
    if (value >= 0) setsockopt(fd, level, name, &value, sizeof value);
}

static void take_socket(km_stream *stream, int fd) {
    km_loop_own(stream->loop, fd);
    stream->io.fd = fd;
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

int km_stream_connect(km_stream *stream, const km_address *address, int send_buffer,
                      int receive_buffer) {
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) return errno;
    take_socket(stream, fd);
    set_option(fd, SOL_SOCKET, SO_SNDBUF, send_buffer);
    set_option(fd, SOL_SOCKET, SO_RCVBUF, receive_buffer);
    if (connect(fd, &address->any, km_address_size(address)) && errno != EINPROGRESS) {
        int error = errno;
        km_stream_close(stream);
        return error;
    }
    stream->phase = KM_STREAM_CONNECTING;
    watch(stream, EV_WRITE);
    return 0;
}

void km_stream_adopt(km_stream *stream, int fd) {
    take_socket(stream, fd);
    stream->transport = km_plain_transport(fd);
    stream->phase = KM_STREAM_OPEN;
    watch(stream, EV_READ);
}

static void queued(km_stream *stream, bool whole) {
    if (!whole) stream->out_of_memory = true;
    km_job_queue(&stream->loop->writers, &stream->flush);
}

void km_stream_write(km_stream *stream, const void *bytes, size_t length) {
    queued(stream, km_output_copy(&stream->output, bytes, length));
}

void km_stream_write_chain(km_stream *stream, km_buffer *chain) {
    queued(stream, km_output_share(&stream->output, chain));
}

void km_stream_close(km_stream *stream) {
    if (stream->transport) stream->transport->methods->free(stream->transport);
    stream->transport = NULL;
    km_loop_close(stream->loop, &stream->io);
    km_list_remove(&stream->flush.link);
    km_framer_free(&stream->framer);
    km_output_free(&stream->output);
    stream->out_of_memory = false;
    stream->phase = KM_STREAM_CLOSED;
}
