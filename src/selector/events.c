/* The queue of events for Lua, and Lua's alarms. */
#include "base/memory.h"
#include "selector/loop.h"

#include <math.h>
#include <string.h>

typedef struct km_alarm {
    km_timer timer;
    km_loop *loop;
    uint32_t id;
} km_alarm;

void km_loop_emit(km_loop *loop, km_event event) {
    if (loop->event_count == loop->event_capacity) {
        loop->event_capacity = 2 * loop->event_capacity + 16;
        loop->events = km_reallocate(loop->events, loop->event_capacity * sizeof event);
    }
    loop->events[loop->event_count++] = event;
}

void km_loop_forget(km_loop *loop, uint32_t target) {
    for (size_t i = loop->first_event; i < loop->event_count; i++)
        if (loop->events[i].target == target) loop->events[i].type = KM_EVENT_NONE;
}

bool km_loop_has_work(const km_loop *loop) {
    return loop->event_count || !km_list_empty(&loop->after_events) ||
           km_timers_earliest(&loop->timers) <= loop->now;
}

/* Runs one job or timer, either of which may emit events. */
static bool advance(km_loop *loop) {
    if (!km_list_empty(&loop->after_events)) {
        km_job *job = KM_CONTAINER(km_list_shift(&loop->after_events), km_job, link);
        job->run(job, loop->now);
        return true;
    }
    km_timer *timer = km_timers_take_due(&loop->timers, loop->now);
    if (timer) timer->expire(timer, loop->now);
    return timer != NULL;
}

const km_event *km_loop_next_event(km_loop *loop) {
    do {
        km_buffer_release(loop->current.buffer);
        loop->current.buffer = NULL;
        while (!loop->event_count)
            if (!advance(loop)) return NULL;
        loop->current = loop->events[loop->first_event++];
        if (loop->first_event == loop->event_count) loop->first_event = loop->event_count = 0;
    } while (loop->current.type == KM_EVENT_NONE);
    return &loop->current;
}

void km_loop_start_timer(km_loop *loop, km_timer *timer, double deadline) {
    /* A deadline in the past waits for the next turn, so that I/O is polled first. */
    if (deadline <= loop->now) deadline = nextafter(loop->now, INFINITY);
    km_timers_set(&loop->timers, timer, deadline);
}

static void ring(km_timer *timer, double now) {
    km_alarm *alarm = KM_CONTAINER(timer, km_alarm, timer);
    km_loop_emit(
        alarm->loop,
        (km_event){.type = KM_EVENT_ALARM, .target = alarm->id, .seconds = now - timer->deadline});
}

void km_alarm_set(km_loop *loop, uint32_t id, double deadline) {
    if (id >= loop->alarm_count) {
        size_t count = 2 * (size_t)id + 16;
        loop->alarms = km_reallocate(loop->alarms, count * sizeof(km_alarm *));
        while (loop->alarm_count < count) loop->alarms[loop->alarm_count++] = NULL;
    }
    if (!loop->alarms[id]) {
        loop->alarms[id] = km_allocate(sizeof(km_alarm));
        *loop->alarms[id] = (km_alarm){.timer.expire = ring, .loop = loop, .id = id};
    }
    km_loop_start_timer(loop, &loop->alarms[id]->timer, deadline);
}

void km_alarm_clear(km_loop *loop, uint32_t id) {
    if (id < loop->alarm_count && loop->alarms[id])
        km_timers_stop(&loop->timers, &loop->alarms[id]->timer);
}
