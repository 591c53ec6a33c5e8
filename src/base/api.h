/* Shared buffers, clocks and facts about the process. */
#ifndef KM_BASE_API_H
#define KM_BASE_API_H

#include "base/export.h"

/* Reference-counted bytes. A reply is one buffer; a record batch is a chain of them. */
typedef struct km_buffer {
    struct km_buffer *next; /* for the owner of a chain; releasing does not follow it */
    uint32_t references;
    uint32_t capacity;
    uint32_t length;
    uint8_t data[];
} km_buffer;

KM_API km_buffer *km_buffer_retain(km_buffer *buffer);
KM_API void km_buffer_release(km_buffer *buffer);

/* Seconds on the monotonic clock, which every deadline uses. */
KM_API double km_now(void);

/* A number in [0, 1) for jitter. It leaves the script's math.random alone, and differs between
 * forked processes. */
KM_API double km_random(void);

/* base * 2^attempt within 20%, never above max. A constant max if max <= base. */
KM_API double km_backoff(double base, double max, int attempt);

typedef struct km_process {
    uint32_t forks;      /* rises in the child at each fork */
    int64_t undelivered; /* records accepted and not yet settled; reported on stderr at exit */
} km_process;

/* The calling thread's own; the pointer stays valid. */
KM_API km_process *km_this_process(void);

/* kafmoon.h as the FFI reads it. */
KM_API const char *km_declarations(void);

#endif
