/* Gets a stream connected to a host: resolves the name and works through its addresses. */
#ifndef KM_NETWORK_DIALER_H
#define KM_NETWORK_DIALER_H

#include "network/api.h"
#include "selector/resolver.h"
#include "selector/stream.h"

typedef struct km_dialer {
    km_stream *stream;
    const km_client_config *config;
    char *host;
    int port;
    km_lookup *lookup;
    km_address addresses[KM_MAX_ADDRESSES], last_tried;
    int count, next;
} km_dialer;

/* Tries the next address, resolving first if none is left. A failure that is known at once goes to
 * the stream's `failed` handler too. */
void km_dialer_start(km_dialer *dialer, double now);

static inline bool km_dialer_has_more(const km_dialer *dialer) {
    return dialer->next < dialer->count;
}

/* Ends the attempt. After a connection that worked, the next attempt resolves the name again. */
void km_dialer_stop(km_dialer *dialer, bool was_established);

#endif
