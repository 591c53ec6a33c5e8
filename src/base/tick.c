#include "base/tick.h"

#include <time.h>

enum { SECOND_BITS = 11, DROPPED_BITS = 19 };

int32_t km_tick(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (int32_t)(now.tv_sec << SECOND_BITS | now.tv_nsec >> DROPPED_BITS);
}
