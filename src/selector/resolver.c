/* Each lookup has its own channel, so it sees the current resolv.conf and can be cancelled. */
#include "selector/resolver.h"

#include "base/memory.h"

#include <ares.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_TRY_MS = 2000 };

typedef struct {
    km_list link;
    ev_io io;
} dns_socket;

struct km_lookup {
    km_loop *loop;
    ares_channel channel;
    km_list sockets;
    km_timer timer;
    km_job report;
    km_lookup_done *done;
    void *owner;
    int port, status, count;
    km_address addresses[KM_MAX_ADDRESSES];
};

static void process(km_lookup *lookup, int readable, int writable) {
    ares_process_fd(lookup->channel, readable, writable);
    struct timeval wait;
    if (ares_timeout(lookup->channel, NULL, &wait))
        km_loop_start_timer(lookup->loop, &lookup->timer,
                            km_now() + (double)wait.tv_sec + (double)wait.tv_usec / 1e6);
}

static void on_io(struct ev_loop *ev, ev_io *io, int events) {
    (void)ev;
    process(io->data, events & EV_READ ? io->fd : ARES_SOCKET_BAD,
            events & EV_WRITE ? io->fd : ARES_SOCKET_BAD);
}

static void on_timer(km_timer *timer, double now) {
    (void)now;
    process(KM_CONTAINER(timer, km_lookup, timer), ARES_SOCKET_BAD, ARES_SOCKET_BAD);
}

static dns_socket *find_socket(km_lookup *lookup, int fd) {
    KM_LIST_EACH(link, &lookup->sockets) {
        dns_socket *known = KM_CONTAINER(link, dns_socket, link);
        if (known->io.fd == fd) return known;
    }
    dns_socket *added = km_allocate(sizeof *added);
    ev_io_init(&added->io, on_io, fd, 0);
    added->io.data = lookup;
    km_list_insert_before(&lookup->sockets, &added->link);
    km_loop_own(lookup->loop, fd);
    return added;
}

static void on_socket_state(void *data, ares_socket_t fd, int readable, int writable) {
    km_lookup *lookup = data;
    dns_socket *socket = find_socket(lookup, fd);
    km_loop_watch(lookup->loop, &socket->io, fd,
                  (readable ? EV_READ : 0) | (writable ? EV_WRITE : 0));
    if (readable || writable) return;
    km_loop_disown(lookup->loop, fd);
    km_list_remove(&socket->link);
    free(socket);
}

static void collect(km_lookup *lookup, const struct ares_addrinfo_node *node, int family) {
    for (; node && lookup->count < KM_MAX_ADDRESSES; node = node->ai_next) {
        if (node->ai_family != family) continue;
        km_address *address = &lookup->addresses[lookup->count++];
        memcpy(address, node->ai_addr, node->ai_addrlen);
        address->v4.sin_port = htons(lookup->port); /* the same place in both families */
    }
}

static void on_answer(void *data, int status, int timeouts, struct ares_addrinfo *answer) {
    (void)timeouts;
    km_lookup *lookup = data;
    if (answer) {
        collect(lookup, answer->nodes, AF_INET);
        collect(lookup, answer->nodes, AF_INET6);
        ares_freeaddrinfo(answer);
    }
    lookup->status = status == ARES_SUCCESS && !lookup->count ? ARES_ENODATA : status;
    /* The channel cannot be destroyed from inside its own callback. */
    km_job_queue(&lookup->loop->after_events, &lookup->report);
}

static void report(km_job *job, double now) {
    km_lookup *lookup = KM_CONTAINER(job, km_lookup, report);
    lookup->done(lookup->owner, lookup->addresses, lookup->count,
                 lookup->count ? NULL : ares_strerror(lookup->status), now);
    km_lookup_cancel(lookup);
}

km_lookup *km_lookup_start(km_loop *loop, const char *host, int port, const char *servers,
                           km_lookup_done *done, void *owner) {
    km_lookup *lookup = km_allocate(sizeof *lookup);
    *lookup = (km_lookup){
        .loop = loop, .timer.expire = on_timer, .done = done, .owner = owner, .port = port};
    km_list_init(&lookup->sockets);
    km_job_init(&lookup->report, report);
    struct ares_options options = {
        .timeout = FIRST_TRY_MS, .sock_state_cb = on_socket_state, .sock_state_cb_data = lookup};
    int status =
        ares_init_options(&lookup->channel, &options, ARES_OPT_TIMEOUTMS | ARES_OPT_SOCK_STATE_CB);
    if (status == ARES_SUCCESS && servers)
        status = ares_set_servers_ports_csv(lookup->channel, servers);
    if (status != ARES_SUCCESS) {
        on_answer(lookup, status, 0, NULL);
        return lookup;
    }
    struct ares_addrinfo_hints hints = {.ai_flags = ARES_AI_NOSORT, .ai_socktype = SOCK_STREAM};
    ares_getaddrinfo(lookup->channel, host, NULL, &hints, on_answer, lookup);
    process(lookup, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
    return lookup;
}

void km_lookup_cancel(km_lookup *lookup) {
    if (!lookup) return;
    if (lookup->channel) ares_destroy(lookup->channel);
    km_list_remove(&lookup->report.link);
    km_timers_stop(&lookup->loop->timers, &lookup->timer);
    free(lookup);
}
