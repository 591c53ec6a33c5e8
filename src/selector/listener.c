/* The server's side of a stream, for the mock. */
#include "base/memory.h"
#include "selector/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_REQUEST_BYTES = 100 << 20 }; /* as a broker's default */
static const double ACCEPT_PAUSE = 0.1;

struct km_listener {
    ev_io io;
    km_loop *loop;
    km_timer resume;
    uint32_t id;
    int port, accepted;
};

struct km_peer {
    km_stream stream;
    uint32_t id;
};

static void resume_accepting(km_timer *timer, double now) {
    (void)now;
    km_listener *listener = KM_CONTAINER(timer, km_listener, resume);
    km_loop_watch(listener->loop, &listener->io, listener->io.fd, EV_READ);
}

static void on_pending(struct ev_loop *ev, ev_io *io, int events) {
    (void)ev, (void)events;
    km_listener *listener = KM_CONTAINER(io, km_listener, io);
    km_loop *loop = listener->loop;
    listener->accepted = accept4(io->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    /* It rests until Lua has taken this one, or for a while if descriptors have run out. */
    km_loop_watch(loop, io, io->fd, 0);
    if (listener->accepted < 0)
        km_loop_start_timer(loop, &listener->resume, km_now() + ACCEPT_PAUSE);
    else
        km_loop_emit(loop, (km_event){.type = KM_EVENT_ACCEPT, .target = listener->id});
}

km_listener *km_listener_new(km_loop *loop, uint32_t id, const char *host, int port) {
    km_address address;
    if (!km_address_parse(&address, host, port)) {
        errno = EINVAL;
        return NULL;
    }
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) return NULL;
    socklen_t size = km_address_size(&address);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, &address.any, size) || listen(fd, SOMAXCONN) ||
        getsockname(fd, &address.any, &size)) {
        close(fd); /* succeeds, so errno stands */
        return NULL;
    }
    km_listener *listener = km_allocate(sizeof *listener);
    *listener = (km_listener){.loop = loop,
                              .resume.expire = resume_accepting,
                              .id = id,
                              .port = ntohs(address.v4.sin_port),
                              .accepted = -1};
    ev_init(&listener->io, on_pending);
    km_loop_own(loop, fd);
    km_loop_watch(loop, &listener->io, fd, EV_READ);
    return listener;
}

int km_listener_port(const km_listener *listener) {
    return listener->port;
}

void km_listener_free(km_listener *listener) {
    if (listener->accepted >= 0) close(listener->accepted);
    km_timers_stop(&listener->loop->timers, &listener->resume);
    km_loop_close(listener->loop, &listener->io);
    km_loop_forget(listener->loop, listener->id);
    free(listener);
}

static void on_frame(km_stream *stream, km_buffer *frame, double now) {
    (void)now;
    uint32_t id = KM_CONTAINER(stream, km_peer, stream)->id;
    km_loop_emit(stream->loop, (km_event){.type = KM_EVENT_FRAME, .target = id, .buffer = frame});
}

static void on_failed(km_stream *stream, const km_failure *failure, double now) {
    (void)failure, (void)now;
    uint32_t id = KM_CONTAINER(stream, km_peer, stream)->id;
    km_stream_close(stream);
    km_loop_emit(stream->loop, (km_event){.type = KM_EVENT_CLOSED, .target = id});
}

km_peer *km_listener_accept(km_listener *listener, uint32_t id) {
    static const km_stream_handlers handlers = {.frame = on_frame, .failed = on_failed};
    km_peer *peer = km_allocate(sizeof *peer);
    peer->id = id;
    km_stream_init(&peer->stream, listener->loop, &handlers, MAX_REQUEST_BYTES);
    km_stream_adopt(&peer->stream, listener->accepted);
    listener->accepted = -1;
    resume_accepting(&listener->resume, 0);
    return peer;
}

void km_peer_write(km_peer *peer, const char *bytes, size_t length) {
    if (peer->stream.phase == KM_STREAM_OPEN) km_stream_write(&peer->stream, bytes, length);
}

void km_peer_free(km_peer *peer) {
    km_stream_flush(&peer->stream);
    km_stream_close(&peer->stream);
    km_loop_forget(peer->stream.loop, peer->id);
    free(peer);
}
