/* One non-blocking TCP connection that carries frames. */
#ifndef KM_SELECTOR_STREAM_H
#define KM_SELECTOR_STREAM_H

#include "selector/address.h"
#include "selector/framer.h"
#include "selector/loop.h"
#include "selector/output.h"
#include "selector/transport.h"

typedef struct km_stream km_stream;

/* Any of these may close the stream, but none may free or reopen it. */
typedef struct km_stream_handlers {
    /* TCP is up. Returns the transport, or NULL with `failure` filled in. */
    km_transport *(*connected)(km_stream *stream, int fd, km_failure *failure);
    void (*opened)(km_stream *stream, double now); /* the transport's handshake is done */
    void (*frame)(km_stream *stream, km_buffer *frame, double now); /* takes the frame */
    void (*wrote)(km_stream *stream, double now);                   /* may be NULL */
    /* Must close the stream, which until then still tells how far it got. */
    void (*failed)(km_stream *stream, const km_failure *failure, double now);
} km_stream_handlers;

typedef enum {
    KM_STREAM_CLOSED,
    KM_STREAM_CONNECTING,
    KM_STREAM_HANDSHAKING,
    KM_STREAM_OPEN
} km_stream_phase;

struct km_stream {
    km_loop *loop;
    const km_stream_handlers *handlers;
    km_stream_phase phase;
    ev_io io;
    km_transport *transport;
    km_framer framer;
    km_output output;
    km_job flush;
    bool out_of_memory;
};

void km_stream_init(km_stream *stream, km_loop *loop, const km_stream_handlers *handlers,
                    uint32_t frame_limit);

/* Starts to connect, and returns 0 or an errno. A negative buffer size leaves it to the kernel. */
int km_stream_connect(km_stream *stream, const km_address *address, int send_buffer,
                      int receive_buffer);

/* Takes an accepted socket, in plaintext. */
void km_stream_adopt(km_stream *stream, int fd);

/* Both queue bytes for the end of the turn, so that they leave in one system call. */
void km_stream_write(km_stream *stream, const void *bytes, size_t length);
void km_stream_write_chain(km_stream *stream, km_buffer *chain);

/* Writes what the socket takes now. */
void km_stream_flush(km_stream *stream);

/* Drops whatever is unwritten or half read. The stream may be connected again. */
void km_stream_close(km_stream *stream);

#endif
