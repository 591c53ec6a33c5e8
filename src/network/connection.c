/* The life of one connection: its states, and the deadline that each state has. */
#include "base/bytes.h"
#include "base/memory.h"
#include "network/internal.h"
#include "network/wire.h"
#include "security/tls.h"

#include <math.h>
#include <stdlib.h>

static const double NOTICED_LATE = KM_NOTICED_LATE_MS / 1e3, REPRIEVE = KM_REPRIEVE_MS / 1e3;

enum { LONGEST_STREAK = 64, BODY = 4 };

static km_connection *owner(km_stream *stream) {
    return KM_CONTAINER(stream, km_connection, stream);
}

static double idle_deadline(const km_connection *connection) {
    return fmax(connection->active_at, connection->throttled_until) +
           connection->client->config.max_idle;
}

/* Only the oldest request is timed: those behind it cannot be answered any sooner. */
static double state_deadline(const km_connection *connection) {
    if (connection->state == KM_DISCONNECTED) return INFINITY;
    if (connection->state != KM_READY) return connection->setup_deadline;
    const km_request *oldest = km_in_flight_oldest(connection);
    if (!oldest) return idle_deadline(connection);
    /* One that waited behind a slow reply gets a moment of its own. */
    return fmax(oldest->deadline,
                connection->active_at + fmin(REPRIEVE, oldest->deadline - oldest->sent_at));
}

void km_connection_changed(km_connection *connection) {
    km_client *client = connection->client;
    km_loop *loop = client->loop;
    double deadline = state_deadline(connection);
    if (connection->state == KM_READY && connection->throttled_until > loop->now)
        deadline = fmin(deadline, connection->throttled_until);
    km_loop_start_timer(loop, &connection->timer, deadline);
    if (client->shared.count) km_job_queue(&loop->after_events, &client->serve);
    if (connection->queue.count || connection->wanted)
        km_job_queue(&loop->after_events, &connection->serve);
}

static void enter(km_connection *connection, km_state state, km_event event) {
    connection->state = state;
    connection->reprieved = false;
    event.type = KM_EVENT_STATE;
    event.target = connection->id;
    event.code = (int)state;
    km_loop_emit(connection->client->loop, event);
    km_connection_changed(connection);
}

static void start_setup_timeout(km_connection *connection, double now) {
    const km_client_config *config = &connection->client->config;
    connection->setup_deadline = now + km_backoff(config->setup_timeout, config->setup_timeout_max,
                                                  connection->setup_failures);
}

void km_connection_connect(km_connection *connection, double now) {
    connection->wanted = false;
    connection->attempted_at = now;
    start_setup_timeout(connection, now);
    enter(connection, KM_CONNECTING, (km_event){.seconds = connection->setup_deadline - now});
    km_dialer_start(&connection->dialer, now);
}

static km_buffer *text_buffer(const char *text) {
    km_buffer *buffer = km_buffer_new(strlen(text));
    if (buffer) memcpy(buffer->data, text, buffer->length = strlen(text));
    return buffer;
}

void km_connection_fail(km_connection *connection, const km_failure *failure, double now) {
    if (connection->state == KM_DISCONNECTED) return;
    const km_client_config *config = &connection->client->config;
    double backoff = 0;
    if (failure->kind != KM_FAILURE_IDLE) {
        backoff = km_backoff(config->reconnect_backoff, config->reconnect_backoff_max,
                             connection->failures);
        connection->failures += connection->failures < LONGEST_STREAK;
    }
    if (connection->state == KM_CONNECTING)
        connection->setup_failures += connection->setup_failures < LONGEST_STREAK;
    connection->retry_at = now + backoff;
    km_dialer_stop(&connection->dialer, connection->state == KM_READY);
    enter(connection, KM_DISCONNECTED,
          (km_event){.failure = (int)failure->kind,
                     .seconds = backoff,
                     .buffer = text_buffer(failure->message)});
    km_in_flight_lose_all(connection);
    km_stream_close(&connection->stream);
    if (failure->kind != KM_FAILURE_IDLE) km_queue_return_all(&connection->queue, connection);
}

void km_connection_disconnect(km_connection *connection, double now) {
    km_failure failure;
    km_connection_fail(connection, km_fail(&failure, KM_FAILURE_LOCAL, "closed by this client"),
                       now);
}

bool km_connection_expire_idle(km_connection *connection, double now) {
    if (connection->in_flight_count || now < idle_deadline(connection)) return false;
    km_failure failure;
    km_connection_fail(connection, km_fail(&failure, KM_FAILURE_IDLE, "idle"), now);
    return true;
}

static const char *setup_stage(const km_connection *connection) {
    if (connection->dialer.lookup) return "no answer from DNS";
    if (connection->stream.phase == KM_STREAM_CONNECTING) return "no answer to the TCP connect";
    if (connection->stream.phase == KM_STREAM_HANDSHAKING) return "the TLS handshake did not end";
    bool our_turn = connection->state == KM_AUTHENTICATING && !connection->in_flight_count;
    return our_turn ? "the SASL mechanism gave nothing to send" : "no reply";
}

static void time_out(km_connection *connection, double now) {
    km_request *oldest = connection->state == KM_READY ? km_in_flight_oldest(connection) : NULL;
    km_failure failure;
    if (!connection->reprieved && now - state_deadline(connection) > NOTICED_LATE) {
        connection->reprieved = true;
        *(oldest ? &oldest->deadline : &connection->setup_deadline) = now + REPRIEVE;
        km_connection_changed(connection);
        return;
    }
    if (oldest)
        km_fail(&failure, KM_FAILURE_TIMEOUT, "no reply after %.3g s (request_timeout_ms)",
                now - oldest->sent_at);
    else
        km_fail(&failure, KM_FAILURE_TIMEOUT, "%s within socket_connection_setup_timeout_ms",
                setup_stage(connection));
    km_connection_fail(connection, &failure, now);
}

static void on_timer(km_timer *timer, double now) {
    km_connection *connection = KM_CONTAINER(timer, km_connection, timer);
    if (now < state_deadline(connection))
        km_connection_changed(connection); /* a backoff or a throttle has ended */
    else if (connection->state != KM_READY || !km_connection_expire_idle(connection, now))
        time_out(connection, now);
}

static void ask_for_versions(km_connection *connection, int version) {
    uint8_t body[KM_API_VERSIONS_BODY_ROOM];
    size_t length =
        km_api_versions_body(body, version, connection->client->config.software_version);
    km_connection_send(connection, 0, KM_API_VERSIONS_KEY, version,
                       version >= KM_API_VERSIONS_FLEXIBLE ? KM_SEND_FLEXIBLE : 0, INFINITY,
                       (const char *)body, length, NULL, 0);
}

void km_connection_on_versions(km_connection *connection, int version, km_buffer *reply,
                               double now) {
    const uint8_t *body = reply->data + BODY;
    size_t length = reply->length - BODY;
    int error = length >= sizeof(int16_t) ? km_load16(body) : 0; /* Lua reports a short one */
    if (!error) {
        km_loop_emit(connection->client->loop, (km_event){.type = KM_EVENT_VERSIONS,
                                                          .target = connection->id,
                                                          .code = version,
                                                          .offset = BODY,
                                                          .buffer = reply});
        return;
    }
    int older = error == KM_UNSUPPORTED_VERSION ? km_api_versions_fallback(body, length) : -1;
    km_buffer_release(reply);
    km_failure failure;
    if (older >= 0 && older < version)
        ask_for_versions(connection, older);
    else
        km_connection_fail(connection,
                           km_fail(&failure, KM_FAILURE_PROTOCOL,
                                   "ApiVersions v%d was refused with error %d", version, error),
                           now);
}

void km_connection_authenticate(km_connection *connection, double now) {
    if (connection->state == KM_DISCONNECTED) return;
    if (connection->state == KM_READY) start_setup_timeout(connection, now);
    enter(connection, KM_AUTHENTICATING, (km_event){0});
}

void km_connection_ready(km_connection *connection, double renew_at, double now) {
    if (connection->state == KM_DISCONNECTED) return;
    connection->failures = connection->setup_failures = 0;
    connection->active_at = now;
    connection->renew_at = renew_at;
    enter(connection, KM_READY, (km_event){0});
}

static km_transport *on_connected(km_stream *stream, int fd, km_failure *failure) {
    km_connection *connection = owner(stream);
    km_tls *tls = connection->client->config.tls;
    return tls ? km_tls_transport(tls, fd, connection->dialer.host, failure)
               : km_plain_transport(fd);
}

static void on_opened(km_stream *stream, double now) {
    (void)now;
    enter(owner(stream), KM_CHECKING_API_VERSIONS, (km_event){0});
    ask_for_versions(owner(stream), KM_API_VERSIONS_NEWEST);
}

static void on_failed(km_stream *stream, const km_failure *failure, double now) {
    km_connection *connection = owner(stream);
    if (stream->phase != KM_STREAM_CONNECTING || !km_dialer_has_more(&connection->dialer)) {
        km_connection_fail(connection, failure, now);
        return;
    }
    /* One address refusing, such as ::1 for localhost, is not worth a backoff or an error. */
    km_stream_close(stream);
    km_dialer_start(&connection->dialer, now);
}

km_connection *km_connection_new(km_client *client, uint32_t id, const char *host, int port) {
    static const km_stream_handlers handlers = {on_connected, on_opened, km_in_flight_on_frame,
                                                km_in_flight_on_wrote, on_failed};
    km_connection *connection = km_allocate(sizeof *connection);
    *connection = (km_connection){.client = client,
                                  .id = id,
                                  .timer.expire = on_timer,
                                  .dialer = {.stream = &connection->stream,
                                             .config = &client->config,
                                             .host = km_copy_string(host),
                                             .port = port}};
    km_stream_init(&connection->stream, client->loop, &handlers, client->config.max_response_bytes);
    km_job_init(&connection->serve, km_connection_serve);
    km_list_init(&connection->queue.tickets);
    km_list_init(&connection->in_flight);
    km_list_insert_before(&client->connections, &connection->link);
    return connection;
}

void km_connection_set_role(km_connection *connection, km_role role) {
    connection->role = role;
    km_connection_changed(connection);
}

int km_connection_prepare(km_connection *connection, double now) {
    if (connection->state == KM_DISCONNECTED) {
        connection->wanted = true;
        km_connection_changed(connection);
    }
    return km_connection_has_slot(connection, now);
}

void km_connection_describe(const km_connection *connection, km_connection_status *status) {
    *status = (km_connection_status){connection->in_flight_count, connection->queue.count,
                                     connection->throttled_until};
}

void km_connection_free(km_connection *connection, double now) {
    km_loop *loop = connection->client->loop;
    km_connection_disconnect(connection, now);
    km_queue_return_all(&connection->queue, connection);
    km_connection_changed(connection); /* the shared queue may have been counting on it */
    km_loop_emit(loop, (km_event){.type = KM_EVENT_CLOSED, .target = connection->id});
    km_timers_stop(&loop->timers, &connection->timer);
    km_list_remove(&connection->serve.link);
    km_list_remove(&connection->link);
    free(connection->dialer.host);
    free(connection);
}
