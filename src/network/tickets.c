/* Requests wait as tickets, since their version is not known until a connection is ready. Slots are
 * granted one at a time, and only once Lua has seen every earlier event. */
#include "base/memory.h"
#include "network/internal.h"

#include <math.h>
#include <stdlib.h>

/* A loop that has not polled for this long may be holding a socket that the broker has closed. */
static const double STALE_AFTER = 0.1;

struct km_ticket {
    km_list link;
    km_queue *queue; /* NULL once it has left */
    uint64_t serial;
    uint32_t call;
};

km_ticket *km_ticket_new(km_client *client, km_connection *connection, uint32_t call, bool urgent) {
    km_queue *queue = connection ? &connection->queue : &client->shared;
    if (!urgent && queue->count >= client->config.max_queued) return NULL;
    km_ticket *ticket = km_allocate(sizeof *ticket);
    *ticket =
        (km_ticket){.queue = queue, .serial = urgent ? 0 : ++client->last_ticket, .call = call};
    km_list_insert_before(urgent ? queue->tickets.next : &queue->tickets, &ticket->link);
    queue->count++;
    km_job_queue(&client->loop->after_events, connection ? &connection->serve : &client->serve);
    return ticket;
}

static void leave_queue(km_ticket *ticket) {
    km_list_remove(&ticket->link);
    ticket->queue->count--;
    ticket->queue = NULL;
}

int km_ticket_free(km_ticket *ticket) {
    bool queued = ticket->queue != NULL;
    if (queued) leave_queue(ticket);
    free(ticket);
    return queued;
}

static km_ticket *first(const km_queue *queue) {
    return queue->count ? KM_CONTAINER(queue->tickets.next, km_ticket, link) : NULL;
}

static void hand_back(km_ticket *ticket, km_connection *connection, km_event_type type) {
    leave_queue(ticket);
    km_loop_emit(connection->client->loop,
                 (km_event){.type = type, .target = connection->id, .call = ticket->call});
}

void km_queue_return_all(km_queue *queue, km_connection *connection) {
    KM_LIST_EACH(link, &queue->tickets) {
        hand_back(KM_CONTAINER(link, km_ticket, link), connection, KM_EVENT_RETURNED);
    }
}

void km_connection_return_shared_tickets(km_connection *connection) {
    km_queue_return_all(&connection->client->shared, connection);
}

/* The broker hangs up on a request that it reads after the SASL session has ended. */
static bool within_session(const km_connection *connection, double now) {
    const km_request *oldest = km_in_flight_oldest(connection);
    if (!oldest || isinf(connection->renew_at)) return true;
    return now < connection->renew_at && !(oldest->flags & KM_SEND_BLOCKS);
}

bool km_connection_has_slot(const km_connection *connection, double now) {
    return connection->state == KM_READY && now >= connection->throttled_until &&
           connection->in_flight_count < connection->client->config.max_in_flight &&
           within_session(connection, now);
}

static km_ticket *first_shared(const km_connection *connection) {
    return connection->role == KM_ROLE_RESERVED ? NULL : first(&connection->client->shared);
}

uint32_t km_client_admit(const km_client *client, const km_connection *connection, double now) {
    const km_loop *loop = client->loop;
    if (loop->event_count || now - loop->now > STALE_AFTER) return 0;
    if (!connection && !client->shared.count) connection = km_least_loaded(client, now);
    bool admits = connection && !connection->queue.count && !first_shared(connection) &&
                  now < connection->renew_at && km_connection_has_slot(connection, now);
    return admits ? connection->id : 0;
}

/* Gives a free slot to the ticket that has waited longest. */
static void grant(km_connection *connection, double now) {
    if (km_connection_expire_idle(connection, now)) return;
    if (now >= connection->renew_at) {
        km_connection_authenticate(connection, now);
        return;
    }
    km_ticket *own = first(&connection->queue), *shared = first_shared(connection);
    km_ticket *oldest = own && (!shared || own->serial <= shared->serial) ? own : shared;
    if (oldest) hand_back(oldest, connection, KM_EVENT_GRANT);
    km_connection_changed(connection);
}

void km_connection_serve(km_job *job, double now) {
    km_connection *connection = KM_CONTAINER(job, km_connection, serve);
    if (!connection->queue.count && !connection->wanted) return;
    if (connection->state != KM_DISCONNECTED) {
        if (connection->queue.count && km_connection_has_slot(connection, now))
            grant(connection, now);
    } else if (now >= connection->retry_at) {
        km_connection_connect(connection, now);
    } else {
        km_loop_start_timer(connection->client->loop, &connection->timer, connection->retry_at);
    }
}

void km_client_serve(km_job *job, double now) {
    km_client *client = KM_CONTAINER(job, km_client, serve);
    km_timers_stop(&client->loop->timers, &client->next_attempt);
    km_connection *connection = client->shared.count ? km_least_loaded(client, now) : NULL;
    if (!connection) return;
    if (connection->state == KM_READY)
        grant(connection, now);
    else if (connection->state != KM_DISCONNECTED)
        km_loop_start_timer(client->loop, &client->next_attempt,
                            km_connection_hope_ends(connection));
    else if (now >= connection->retry_at)
        km_connection_connect(connection, now);
    else
        km_loop_start_timer(client->loop, &client->next_attempt, connection->retry_at);
}
