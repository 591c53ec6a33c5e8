/* Every deadline of a loop, in one heap. */
#ifndef KM_SELECTOR_TIMERS_H
#define KM_SELECTOR_TIMERS_H

#include <stddef.h>
#include <stdint.h>

typedef struct km_timer {
    void (*expire)(struct km_timer *timer, double now);
    double deadline;
    uint64_t serial; /* orders equal deadlines */
    size_t position; /* in the heap, from 1; 0 while stopped */
} km_timer;

typedef struct km_timers {
    km_timer **heap;
    size_t count, capacity;
    uint64_t serial;
} km_timers;

/* An infinite deadline stops the timer. */
void km_timers_set(km_timers *timers, km_timer *timer, double deadline);
void km_timers_stop(km_timers *timers, km_timer *timer);

/* Infinite if there is none. */
double km_timers_earliest(const km_timers *timers);

/* Stops and returns the earliest timer if it is due. */
km_timer *km_timers_take_due(km_timers *timers, double now);

#endif
