/* An IPv4 or IPv6 address with its port. */
#ifndef KM_SELECTOR_ADDRESS_H
#define KM_SELECTOR_ADDRESS_H

#include <arpa/inet.h>
#include <stdbool.h>

typedef union km_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} km_address;

/* False if `host` is a name. */
static inline bool km_address_parse(km_address *address, const char *host, int port) {
    *address = (km_address){.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};
    if (inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1) return true;
    address->v4.sin_family = AF_INET;
    return inet_pton(AF_INET, host, &address->v4.sin_addr) == 1;
}

static inline socklen_t km_address_size(const km_address *address) {
    return address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
}

#endif
