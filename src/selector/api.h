/* The event loop, and what Lua uses of the selector directly.
 *
 * C never calls Lua. It queues events, each for the `target` id that Lua gave an object. */
#ifndef KM_SELECTOR_API_H
#define KM_SELECTOR_API_H

#include "base/api.h"

typedef struct km_loop km_loop;

typedef enum km_event_type {
    KM_EVENT_NONE,     /* its target has gone */
    KM_EVENT_ALARM,    /* an alarm has been due for `seconds` */
    KM_EVENT_READABLE, /* a watched descriptor has input */
    KM_EVENT_SIGNAL,   /* code: the signal */
    KM_EVENT_ACCEPT,   /* a listener has a peer waiting */
    KM_EVENT_FRAME,    /* a peer sent the frame in `buffer` */
    KM_EVENT_CLOSED,   /* the last event for a peer or a connection */
    KM_EVENT_STATE,    /* code: the new km_state; if lost, `failure`, its text in `buffer`, and the
                          backoff in `seconds` */
    KM_EVENT_VERSIONS, /* an ApiVersions reply of version `code` */
    KM_EVENT_GRANT,    /* `call` may send on this connection now */
    KM_EVENT_RETURNED, /* `call` was waiting for this connection, which failed */
    KM_EVENT_REPLY,    /* `call` has its reply after `seconds`; no buffer if it expected none */
    KM_EVENT_LOST,     /* `call` was in flight; code: whether any of it was written */
    KM_EVENT_TYPES
} km_event_type;

typedef enum km_failure_kind {
    KM_FAILURE_NONE,
    KM_FAILURE_NETWORK,
    KM_FAILURE_TIMEOUT,
    KM_FAILURE_PROTOCOL,
    KM_FAILURE_TLS,
    KM_FAILURE_MISMATCH,   /* one side speaks TLS and the other does not */
    KM_FAILURE_TLS_HANGUP, /* closed without a byte of answer to our TLS hello */
    KM_FAILURE_IDLE,
    KM_FAILURE_LOCAL /* Lua asked, and knows why */
} km_failure_kind;

typedef struct km_event {
    int type, code, failure;
    uint32_t target, call;
    uint32_t offset; /* where the body starts in `buffer` */
    double seconds;
    km_buffer *buffer; /* the loop's; released at the next km_loop_next_event */
} km_event;

/* NULL, with errno set, if descriptors have run out. A loop lasts as long as its thread, except
 * that a forked child loses its descriptors and must make another. */
KM_API km_loop *km_loop_new(void);

/* Writes what is queued and reads what has come. With `block`, first waits until there is
 * something to do. */
KM_API void km_loop_run(km_loop *loop, bool block);

/* Only writes what is queued. */
KM_API void km_loop_flush(km_loop *loop);

/* The next event, or NULL. Results of I/O come first, then grants, then whatever has timed out,
 * so a reply that has arrived always beats its deadline. Valid until the next call. */
KM_API const km_event *km_loop_next_event(km_loop *loop);

/* For a host that watches the loop's descriptor itself: writes what is queued and arms the timer.
 * Returns whether events wait, in which case the host must not sleep yet. */
KM_API int km_loop_settle(km_loop *loop);

/* Makes the descriptor readable. */
KM_API void km_loop_kick(km_loop *loop);

/* One alarm for each id; ids should be small and reused. Setting it again moves it. */
KM_API void km_alarm_set(km_loop *loop, uint32_t id, double deadline);
KM_API void km_alarm_clear(km_loop *loop, uint32_t id);

/* Reports once that a descriptor of the caller's has input. */
typedef struct km_watch km_watch;
KM_API km_watch *km_watch_new(km_loop *loop, uint32_t id, int fd);
KM_API void km_watch_free(km_watch *watch);

/* Reads what a FILE has without blocking, its buffered bytes included. Returns the count, 0 at the
 * end, -1 if nothing has come yet, or -2 with errno set. */
KM_API int km_file_read(void *file, char *into, int size);
KM_API int km_file_descriptor(void *file);

/* ---- Signals: for one loop in the process ---- */

/* Turns the signal into events, or gives it back to its previous handler. */
KM_API void km_signal_catch(km_loop *loop, uint32_t id, int signal, bool enabled);

/* Guards luajit's Ctrl-C handler, which raises in whichever coroutine runs: while `*shield` is
 * above zero, SIGINT becomes an event instead. Does nothing if SIGINT has no handler. */
KM_API void km_signal_guard_interrupt(km_loop *loop, uint32_t id);
KM_API int *km_signal_shield(void);

/* ---- Listening, for the mock ---- */

typedef struct km_listener km_listener;
typedef struct km_peer km_peer;

/* `host` is an IP address. NULL, with errno set, on failure. */
KM_API km_listener *km_listener_new(km_loop *loop, uint32_t id, const char *host, int port);
KM_API int km_listener_port(const km_listener *listener);
KM_API void km_listener_free(km_listener *listener);

/* Takes the peer that KM_EVENT_ACCEPT announced. */
KM_API km_peer *km_listener_accept(km_listener *listener, uint32_t id);
KM_API void km_peer_write(km_peer *peer, const char *bytes, size_t length);
KM_API void km_peer_free(km_peer *peer); /* first writes what the socket will take */

KM_API const char *km_system_error(int code);

#endif
