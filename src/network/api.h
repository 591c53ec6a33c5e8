/* The network client: connections to brokers, and the requests that wait for or travel on them. */
#ifndef KM_NETWORK_API_H
#define KM_NETWORK_API_H

#include "security/api.h"
#include "selector/api.h"

typedef struct km_client km_client;
typedef struct km_connection km_connection;
typedef struct km_ticket km_ticket;

typedef enum km_state {
    KM_DISCONNECTED,
    KM_CONNECTING, /* DNS, TCP and TLS */
    KM_CHECKING_API_VERSIONS,
    KM_AUTHENTICATING,
    KM_READY
} km_state;

/* A deadline that is noticed this late passed while the thread was blocked. The broker then gets
 * a little longer, as we may not even have written the request, or read all of the reply. */
enum { KM_NOTICED_LATE_MS = 250, KM_REPRIEVE_MS = 2000 };

/* Whether a connection may serve requests that any broker can answer. */
typedef enum km_role { KM_ROLE_RESERVED, KM_ROLE_BOOTSTRAP, KM_ROLE_BROKER } km_role;

/* Times are seconds. Strings are copied; `tls` is borrowed, and NULL for plaintext. */
typedef struct km_client_config {
    const char *client_id, *software_version, *dns_servers;
    km_tls *tls;
    double reconnect_backoff, reconnect_backoff_max, setup_timeout, setup_timeout_max, max_idle;
    int max_in_flight, max_queued, max_response_bytes, send_buffer, receive_buffer;
    int32_t first_correlation_id;
} km_client_config;

KM_API km_client *km_client_new(km_loop *loop, const km_client_config *config);
KM_API void km_client_free(km_client *client); /* after its connections and tickets */

/* Connects only once something waits for it. */
KM_API km_connection *km_connection_new(km_client *client, uint32_t id, const char *host, int port);
KM_API void km_connection_set_role(km_connection *connection, km_role role);

/* Frees it. Events for its requests and tickets follow, and then KM_EVENT_CLOSED. */
KM_API void km_connection_free(km_connection *connection, double now);

/* Drops the socket, if there is one, with KM_FAILURE_LOCAL. */
KM_API void km_connection_disconnect(km_connection *connection, double now);

/* Whether it could take a request now. If it is down, it connects once its backoff allows. */
KM_API int km_connection_prepare(km_connection *connection, double now);

typedef struct km_connection_status {
    int in_flight, queued;
    double throttled_until;
} km_connection_status;
KM_API void km_connection_describe(const km_connection *connection, km_connection_status *status);

/* ---- Setting up: Lua answers KM_EVENT_VERSIONS with one of these, or disconnects ---- */

/* From here Lua sends SASL requests without tickets, and then calls km_connection_ready. */
KM_API void km_connection_authenticate(km_connection *connection, double now);

/* At `renew_at` it finishes its requests and returns to KM_AUTHENTICATING before the next one. */
KM_API void km_connection_ready(km_connection *connection, double renew_at, double now);

/* ---- Requests ---- */

/* The id of the connection if a request may skip its queue and be sent at once, or else 0. With
 * NULL it is the least loaded connection. */
KM_API uint32_t km_client_admit(const km_client *client, const km_connection *connection,
                                double now);

/* Queues for a slot on `connection`, or with NULL on the least loaded one. Returns NULL if the
 * queue is full; an `urgent` ticket goes first and always fits. KM_EVENT_GRANT or
 * KM_EVENT_RETURNED takes it out of the queue. Either way it is the caller's to free. */
KM_API km_ticket *km_ticket_new(km_client *client, km_connection *connection, uint32_t call,
                                bool urgent);

/* Returns whether it was still queued; if not, its event has been emitted. */
KM_API int km_ticket_free(km_ticket *ticket);

/* Returns the tickets that wait for any broker, as if they had waited for this one. */
KM_API void km_connection_return_shared_tickets(km_connection *connection);

/* A chain of buffers that belongs at `offset` in a request's body. */
typedef struct km_splice {
    size_t offset;
    km_buffer *chain;
} km_splice;

/* KM_SEND_BLOCKS: the broker may hold it, and reads nothing behind it meanwhile. */
enum { KM_SEND_FLEXIBLE = 1, KM_SEND_NO_REPLY = 2, KM_SEND_BLOCKS = 4 };

/* Exactly one KM_EVENT_REPLY or KM_EVENT_LOST follows. The body is copied and the chains are
 * retained. If no reply comes within `timeout`, the connection is closed. Returns the size. */
KM_API double km_connection_send(km_connection *connection, uint32_t call, int api_key, int version,
                                 int flags, double timeout, const char *body, size_t length,
                                 const km_splice *splices, int splice_count);

/* Grants nothing until then, and gives the requests in flight that much longer. */
KM_API void km_connection_throttle(km_connection *connection, double until, double now);

#endif
