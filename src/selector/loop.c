/* A private libev loop that shows the world one descriptor: deadlines go through a timerfd, since
 * an ev_timer would not wake a host that watches the loop from outside. */
#include "selector/loop.h"

#include "base/memory.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

static const double JUST_POLLED = 0.0005;

static _Thread_local km_loop *newest_loop;

void km_loop_own(km_loop *loop, int fd) {
    if ((size_t)fd >= loop->owned_count) {
        size_t count = 2 * (size_t)fd + 16;
        loop->owned = km_reallocate(loop->owned, count);
        while (loop->owned_count < count) loop->owned[loop->owned_count++] = false;
    }
    loop->owned[fd] = true;
}

void km_loop_disown(km_loop *loop, int fd) {
    /* libev leaves this to close(), which is not enough while a child holds a copy. It would then
     * meet a stray event and replace the descriptor that nginx watches. */
    epoll_ctl(loop->descriptor, EPOLL_CTL_DEL, fd, NULL);
    if ((size_t)fd < loop->owned_count) loop->owned[fd] = false;
}

void km_loop_watch(km_loop *loop, ev_io *io, int fd, int events) {
    if (events == (ev_is_active(io) ? io->events & (EV_READ | EV_WRITE) : 0)) return;
    ev_io_stop(loop->ev, io);
    ev_io_set(io, fd, events);
    if (events) ev_io_start(loop->ev, io);
    loop->watchers_changed = true;
}

void km_loop_close(km_loop *loop, ev_io *io) {
    if (io->fd < 0) return;
    ev_io_stop(loop->ev, io);
    km_loop_disown(loop, io->fd);
    close(io->fd);
    io->fd = -1;
}

/* The epoll set and the sockets are the parent's too, so the child may only close them. */
static void close_inherited(void) {
    for (; newest_loop; newest_loop = newest_loop->older)
        for (size_t fd = 0; fd < newest_loop->owned_count; fd++)
            if (newest_loop->owned[fd]) close((int)fd);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, close_inherited);
}

static void on_counter(struct ev_loop *ev, ev_io *io, int events) {
    (void)events;
    km_loop *loop = ev_userdata(ev);
    eventfd_t count;
    eventfd_read(io->fd, &count); /* a timerfd reads the same way */
    if (io == &loop->timer_io)
        loop->armed = INFINITY;
    else if (loop->on_kick)
        loop->on_kick(loop);
}

static bool start_counter(km_loop *loop, ev_io *io, int fd) {
    ev_io_init(io, on_counter, fd, 0);
    if (fd < 0) return false;
    km_loop_own(loop, fd);
    km_loop_watch(loop, io, fd, EV_READ);
    return true;
}

/* libev has no getter for it, but embedding the loop in another leaves it in the watcher. */
static int epoll_descriptor(struct ev_loop *ev) {
    struct ev_loop *scratch = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV);
    ev_embed embed;
    ev_embed_init(&embed, NULL, ev);
    ev_embed_start(scratch, &embed);
    int fd = embed.io.fd;
    ev_embed_stop(scratch, &embed);
    ev_loop_destroy(scratch);
    return fd;
}

km_loop *km_loop_new(void) {
    struct ev_loop *ev = ev_loop_new(EVBACKEND_EPOLL | EVFLAG_NOENV | EVFLAG_NOSIGMASK);
    if (!ev) return NULL;
    km_loop *loop = km_allocate(sizeof *loop);
    loop->ev = ev;
    loop->descriptor = epoll_descriptor(ev);
    loop->now = km_now();
    loop->armed = INFINITY;
    km_list_init(&loop->writers);
    km_list_init(&loop->after_events);
    ev_set_userdata(ev, loop);
    km_loop_own(loop, loop->descriptor);
    if (start_counter(loop, &loop->kick_io, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) &&
        start_counter(loop, &loop->timer_io,
                      timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC))) {
        loop->older = newest_loop;
        newest_loop = loop;
        return loop;
    }
    int error = errno;
    km_loop_close(loop, &loop->kick_io);
    ev_loop_destroy(ev);
    free(loop->owned);
    free(loop);
    errno = error;
    return NULL;
}

void km_loop_kick(km_loop *loop) {
    eventfd_write(loop->kick_io.fd, 1);
}

static void arm_timer(km_loop *loop) {
    double deadline = km_timers_earliest(&loop->timers);
    /* Under traffic the deadline keeps moving later, and one early wake-up is cheaper than a system
     * call for each move. An idle loop gets the exact time. */
    if (deadline == loop->armed || (deadline > loop->armed && loop->replies_expected)) return;
    struct itimerspec when = {0};
    if (deadline < INT32_MAX) {
        double late_enough = deadline + 1e-6;
        when.it_value.tv_sec = (time_t)late_enough;
        when.it_value.tv_nsec = (long)((late_enough - floor(late_enough)) * 1e9);
    }
    timerfd_settime(loop->timer_io.fd, TFD_TIMER_ABSTIME, &when, NULL);
    loop->armed = deadline;
}

static void run_ev(km_loop *loop, int mode) {
    loop->watchers_changed = false;
    ev_run(loop->ev, mode);
    loop->now = km_now();
}

void km_loop_poll(km_loop *loop) {
    run_ev(loop, EVRUN_NOWAIT);
}

void km_loop_flush(km_loop *loop) {
    while (!km_list_empty(&loop->writers)) {
        km_job *job = KM_CONTAINER(km_list_shift(&loop->writers), km_job, link);
        job->run(job, loop->now);
    }
}

int km_loop_settle(km_loop *loop) {
    km_loop_flush(loop);
    /* Deadlines are judged by the time of the last poll, which must therefore be recent. */
    for (bool stale = km_now() - loop->now > 0.01; stale || loop->watchers_changed; stale = false) {
        km_loop_poll(loop);
        km_loop_flush(loop);
    }
    if (km_loop_has_work(loop)) return true;
    arm_timer(loop);
    return false;
}

void km_loop_run(km_loop *loop, bool block) {
    /* A slot that can be granted now puts its request into the same write as the others. */
    if (block && km_loop_has_work(loop) && km_now() - loop->now < JUST_POLLED) return;
    km_loop_flush(loop);
    if (!block || km_loop_has_work(loop)) {
        km_loop_poll(loop);
    } else if (loop->replies_expected) {
        arm_timer(loop);
        run_ev(loop, EVRUN_ONCE);
    } else {
        /* Left to itself, libev wakes once a minute to look at the clock. */
        if (!km_loop_settle(loop))
            poll(&(struct pollfd){.fd = loop->descriptor, .events = POLLIN}, 1, -1);
        km_loop_poll(loop);
    }
}
