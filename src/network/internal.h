/* What the files of the network client share. */
#ifndef KM_NETWORK_INTERNAL_H
#define KM_NETWORK_INTERNAL_H

#include "network/dialer.h"

typedef struct km_queue {
    km_list tickets;
    int count;
} km_queue;

struct km_client {
    km_loop *loop;
    km_client_config config;
    size_t client_id_length;
    km_list connections;
    km_queue shared; /* tickets for any broker */
    km_job serve;
    km_timer next_attempt; /* when the shared queue may try another connection */
    uint64_t last_ticket;
    int32_t next_correlation_id;
};

/* A request that is queued for writing, or waits for its reply. */
typedef struct km_request {
    km_list link;
    uint32_t call; /* 0 for our own ApiVersions */
    int32_t correlation_id;
    int api_key, version, flags;
    double sent_at, deadline;
    uint64_t start, end; /* its bytes in the stream's output */
} km_request;

struct km_connection {
    km_list link;
    km_client *client;
    uint32_t id;
    km_role role;
    km_state state;
    km_stream stream;
    km_dialer dialer;
    km_timer timer;
    km_job serve;

    km_queue queue;
    km_list in_flight;
    int in_flight_count;
    bool wanted;    /* connect even though no ticket waits */
    bool reprieved; /* the current deadline was put off once, as the thread had been blocked */
    int failures, setup_failures; /* in a row; they lengthen the backoff and the setup timeout */
    double attempted_at, retry_at, setup_deadline, active_at, throttled_until, renew_at;
};

/* connection.c: the state machine */
void km_connection_connect(km_connection *connection, double now);
void km_connection_fail(km_connection *connection, const km_failure *failure, double now);
void km_connection_changed(km_connection *connection); /* looks again at its timer and queues */
void km_connection_on_versions(km_connection *connection, int version, km_buffer *reply,
                               double now);
bool km_connection_expire_idle(km_connection *connection, double now);

/* in_flight.c */
void km_in_flight_on_frame(km_stream *stream, km_buffer *frame, double now);
void km_in_flight_on_wrote(km_stream *stream, double now);
void km_in_flight_lose_all(km_connection *connection);
km_request *km_in_flight_oldest(const km_connection *connection);

/* tickets.c */
bool km_connection_has_slot(const km_connection *connection, double now);
void km_connection_serve(km_job *job, double now);
void km_client_serve(km_job *job, double now);
void km_queue_return_all(km_queue *queue, km_connection *connection);

/* least_loaded.c */
double km_connection_hope_ends(const km_connection *connection);
km_connection *km_least_loaded(const km_client *client, double now);

#endif
