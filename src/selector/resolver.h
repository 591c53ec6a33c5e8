/* Host names to addresses, through c-ares. */
#ifndef KM_SELECTOR_RESOLVER_H
#define KM_SELECTOR_RESOLVER_H

#include "selector/address.h"
#include "selector/loop.h"

enum { KM_MAX_ADDRESSES = 16 };

typedef struct km_lookup km_lookup;

/* `problem` is NULL if there is at least one address. IPv4 comes first. */
typedef void km_lookup_done(void *owner, const km_address *addresses, int count,
                            const char *problem, double now);

/* Calls `done` once, never from inside this call, and then frees the lookup. `servers` is c-ares's
 * comma-separated list, or NULL for the system's. */
km_lookup *km_lookup_start(km_loop *loop, const char *host, int port, const char *servers,
                           km_lookup_done *done, void *owner);
void km_lookup_cancel(km_lookup *lookup);

#endif
