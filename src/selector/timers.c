#include "selector/timers.h"

#include "base/memory.h"

#include <math.h>

static bool earlier(const km_timer *a, const km_timer *b) {
    return a->deadline != b->deadline ? a->deadline < b->deadline : a->serial < b->serial;
}

static void place(km_timers *timers, km_timer *timer, size_t position) {
    timers->heap[position] = timer;
    timer->position = position;
}

/* Moves the gap at `position` to where `timer` belongs, and puts it there. */
static void sift(km_timers *timers, km_timer *timer, size_t position) {
    km_timer **heap = timers->heap;
    for (; position > 1 && earlier(timer, heap[position / 2]); position /= 2)
        place(timers, heap[position / 2], position);
    for (size_t child = 2 * position; child <= timers->count; child = 2 * position) {
        if (child < timers->count && earlier(heap[child + 1], heap[child])) child++;
        if (!earlier(heap[child], timer)) break;
        place(timers, heap[child], position);
        position = child;
    }
    place(timers, timer, position);
}

void km_timers_set(km_timers *timers, km_timer *timer, double deadline) {
    if (deadline == INFINITY) {
        km_timers_stop(timers, timer);
        return;
    }
    if (!timer->position) {
        timer->position = ++timers->count;
        if (timers->count >= timers->capacity) {
            timers->capacity = 2 * timers->count + 16;
            timers->heap = km_reallocate(timers->heap, timers->capacity * sizeof(km_timer *));
        }
    }
    timer->deadline = deadline;
    timer->serial = ++timers->serial;
    sift(timers, timer, timer->position);
}

void km_timers_stop(km_timers *timers, km_timer *timer) {
    if (!timer->position) return;
    km_timer *last = timers->heap[timers->count--];
    if (last != timer) sift(timers, last, timer->position);
    timer->position = 0;
}

double km_timers_earliest(const km_timers *timers) {
    return timers->count ? timers->heap[1]->deadline : INFINITY;
}

km_timer *km_timers_take_due(km_timers *timers, double now) {
    if (km_timers_earliest(timers) > now) return NULL;
    km_timer *timer = timers->heap[1];
    km_timers_stop(timers, timer);
    return timer;
}
