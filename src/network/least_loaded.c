/* Chooses the connection for a request that any broker can answer. */
#include "base/memory.h"
#include "network/internal.h"

static const double HEAD_START = 0.5;

/* Better comes first. */
typedef enum { HAS_SLOT, SETTING_UP, CAN_CONNECT, BACKING_OFF, UNUSABLE } standing;

/* The bootstrap list is dialled only when no broker is up and each failed its last attempt. */
static bool needs_bootstrap(const km_client *client) {
    KM_LIST_EACH(link, &client->connections) {
        const km_connection *connection = KM_CONTAINER(link, km_connection, link);
        if (connection->role == KM_ROLE_BROKER && !connection->failures) return false;
    }
    return true;
}

/* One that is slow to set up, or failed last time, may hang, so the others are tried meanwhile. */
double km_connection_hope_ends(const km_connection *connection) {
    return connection->failures ? 0 : connection->attempted_at + HEAD_START;
}

/* Within a standing, the lower score is better. */
static standing judge(const km_connection *connection, bool bootstrap, double now, double *score) {
    *score = 0;
    if (connection->role == KM_ROLE_RESERVED) return UNUSABLE;
    if (km_connection_has_slot(connection, now)) {
        *score = connection->in_flight_count + connection->queue.count;
        return HAS_SLOT;
    }
    if (connection->state == KM_READY) return UNUSABLE;
    if (connection->state != KM_DISCONNECTED)
        return now < km_connection_hope_ends(connection) ? SETTING_UP : UNUSABLE;
    if (connection->role == KM_ROLE_BOOTSTRAP && !bootstrap) return UNUSABLE;
    *score = connection->retry_at <= now ? connection->attempted_at : connection->retry_at;
    return connection->retry_at <= now ? CAN_CONNECT : BACKING_OFF;
}

km_connection *km_least_loaded(const km_client *client, double now) {
    bool bootstrap = needs_bootstrap(client);
    km_connection *best = NULL;
    standing best_standing = UNUSABLE;
    double best_score = 0;
    int ties = 0;
    KM_LIST_EACH(link, &client->connections) {
        km_connection *connection = KM_CONTAINER(link, km_connection, link);
        double score;
        standing its = judge(connection, bootstrap, now, &score);
        if (its == UNUSABLE || its > best_standing) continue;
        if (its == best_standing && score > best_score) continue;
        ties = its == best_standing && score == best_score ? ties + 1 : 1;
        if (ties > 1 && km_random() * ties >= 1) continue; /* equals have equal chances */
        best = connection;
        best_standing = its;
        best_score = score;
    }
    return best;
}
