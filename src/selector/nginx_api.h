/* What the nginx host needs of C. */
#ifndef KM_SELECTOR_NGINX_API_H
#define KM_SELECTOR_NGINX_API_H

#include "selector/api.h"

/* What our handler in nginx's loop shares with the Lua timer that runs the scheduler. */
typedef struct km_pump {
    void *semaphore;  /* on which the timer sleeps */
    double polled_at; /* when nginx last called the handler */
    bool awake;       /* whoever sets this posts the semaphore */
    bool giving_way;  /* the timer wants a post at the next call, even with no events */
} km_pump;

KM_API km_pump *km_nginx_pump(void);

/* NULL if this process can run a loop; otherwise why not. */
KM_API const char *km_nginx_check(void);

/* Has nginx watch the loop for good. 0 if it has no connection to spare. */
KM_API int km_nginx_watch(km_loop *loop);

#endif
