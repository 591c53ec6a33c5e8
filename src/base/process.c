/* The clock, jitter, and what happens at fork and at exit. */
#include "base/api.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

static _Thread_local km_process process;
static _Thread_local struct {
    bool seeded;
    unsigned short state[3];
} jitter;

km_process *km_this_process(void) {
    return &process;
}

double km_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double km_random(void) {
    if (!jitter.seeded) jitter.seeded = getrandom(jitter.state, sizeof jitter.state, 0) > 0;
    return erand48(jitter.state);
}

double km_backoff(double base, double max, int attempt) {
    if (max <= base) return max;
    return fmin(max, fmin(max, ldexp(base, attempt)) * (0.8 + 0.4 * km_random()));
}

static void enter_child(void) {
    process.forks++;
    process.undelivered = 0; /* the parent delivers them */
    jitter.seeded = false;
}

static void report_undelivered(void) {
    if (process.undelivered <= 0) return;
    (void)fprintf(stderr,
                  "kafmoon: exiting with %" PRId64 " record%s not acknowledged; "
                  "call flush or close first\n",
                  process.undelivered, process.undelivered == 1 ? "" : "s");
}

__attribute__((constructor)) static void watch_process(void) {
    pthread_atfork(NULL, NULL, enter_child);
    (void)atexit(report_undelivered);
}
