/* The loop as the rest of the C core sees it. */
#ifndef KM_SELECTOR_LOOP_H
#define KM_SELECTOR_LOOP_H

#include "base/list.h"
#include "selector/api.h"
#include "selector/timers.h"

#include <ev.h>

enum { KM_SCRATCH_BYTES = 16384 };

/* Work put off until a later point of the turn. Queueing it twice runs it once. */
typedef struct km_job {
    km_list link;
    void (*run)(struct km_job *job, double now);
} km_job;

struct km_loop {
    struct ev_loop *ev;
    km_loop *older; /* this thread's other loops */
    int descriptor;
    ev_io timer_io, kick_io;
    bool watchers_changed; /* libev tells the kernel only when it next runs */

    double now; /* when I/O was last polled */
    km_timers timers;
    double armed; /* the timerfd's deadline */
    struct km_alarm **alarms;
    size_t alarm_count;
    int replies_expected; /* kept by the network client */

    km_event *events, current;
    size_t first_event, event_count, event_capacity;
    km_list writers;      /* jobs that run before polling */
    km_list after_events; /* jobs that run once Lua has seen every event so far */

    bool *owned; /* by descriptor: those that a forked child must close */
    size_t owned_count;
    void (*on_kick)(km_loop *loop);
    uint8_t scratch[KM_SCRATCH_BYTES];
};

/* Takes the event's buffer. */
void km_loop_emit(km_loop *loop, km_event event);

/* Drops the queued events for an id that Lua is about to reuse. */
void km_loop_forget(km_loop *loop, uint32_t target);

bool km_loop_has_work(const km_loop *loop);

/* Reads what has come, without writing or blocking. */
void km_loop_poll(km_loop *loop);

void km_loop_start_timer(km_loop *loop, km_timer *timer, double deadline);

/* Changes what `io` waits for; 0 stops it. */
void km_loop_watch(km_loop *loop, ev_io *io, int fd, int events);

/* Records a descriptor as ours, and undoes that just before it is closed. */
void km_loop_own(km_loop *loop, int fd);
void km_loop_disown(km_loop *loop, int fd);

/* Stops watching `io` and closes its descriptor. */
void km_loop_close(km_loop *loop, ev_io *io);

static inline void km_job_init(km_job *job, void (*run)(km_job *, double)) {
    km_list_init(&job->link);
    job->run = run;
}

static inline void km_job_queue(km_list *queue, km_job *job) {
    if (km_list_empty(&job->link)) km_list_insert_before(queue, &job->link);
}

#endif
