#include "network/dialer.h"

#include <string.h>

static void dial(km_dialer *dialer, double now) {
    int error = 0;
    do {
        dialer->last_tried = dialer->addresses[dialer->next++];
        error = km_stream_connect(dialer->stream, &dialer->last_tried, dialer->config->send_buffer,
                                  dialer->config->receive_buffer);
    } while (error && km_dialer_has_more(dialer));
    km_failure failure;
    if (error)
        dialer->stream->handlers->failed(
            dialer->stream, km_fail(&failure, KM_FAILURE_NETWORK, "%s", strerror(error)), now);
}

static void on_resolved(void *owner, const km_address *addresses, int count, const char *problem,
                        double now) {
    km_dialer *dialer = owner;
    dialer->lookup = NULL;
    if (problem) {
        km_failure failure;
        km_fail(&failure, KM_FAILURE_NETWORK, "cannot resolve the name: %s", problem);
        dialer->stream->handlers->failed(dialer->stream, &failure, now);
        return;
    }
    /* The address that was tried last goes to the back. */
    int shift = !memcmp(addresses, &dialer->last_tried, km_address_size(addresses));
    for (int i = 0; i < count; i++) dialer->addresses[i] = addresses[(i + shift) % count];
    dialer->count = count;
    dialer->next = 0;
    dial(dialer, now);
}

void km_dialer_start(km_dialer *dialer, double now) {
    km_address literal;
    if (km_dialer_has_more(dialer))
        dial(dialer, now);
    else if (km_address_parse(&literal, dialer->host, dialer->port))
        on_resolved(dialer, &literal, 1, NULL, now);
    else
        dialer->lookup = km_lookup_start(dialer->stream->loop, dialer->host, dialer->port,
                                         dialer->config->dns_servers, on_resolved, dialer);
}

void km_dialer_stop(km_dialer *dialer, bool was_established) {
    km_lookup_cancel(dialer->lookup);
    dialer->lookup = NULL;
    if (was_established) dialer->count = 0;
}
