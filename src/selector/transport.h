/* How a stream's bytes reach its socket: as they are, or through TLS. */
#ifndef KM_SELECTOR_TRANSPORT_H
#define KM_SELECTOR_TRANSPORT_H

#include "selector/failure.h"

#include <sys/uio.h>

/* What an operation returns when it moved no bytes. KM_IO_FAILED fills in the failure. */
enum { KM_IO_DONE = 0, KM_IO_WANTS_READ = -1, KM_IO_WANTS_WRITE = -2, KM_IO_FAILED = -3 };

typedef struct km_transport km_transport;

typedef struct km_transport_methods {
    ssize_t (*handshake)(km_transport *transport, km_failure *failure);
    ssize_t (*read)(km_transport *transport, void *into, size_t size, km_failure *failure);
    /* After KM_IO_WANTS_WRITE, the next call must start with the same bytes. */
    ssize_t (*write)(km_transport *transport, struct iovec *pieces, int count, km_failure *failure);
    /* Whether it holds input that the socket will not announce. */
    bool (*has_input)(const km_transport *transport);
    void (*free)(km_transport *transport); /* leaves the socket open */
} km_transport_methods;

struct km_transport {
    const km_transport_methods *methods;
    int fd;
};

km_transport *km_plain_transport(int fd);

/* Turns the result of recv or send into a transport's. `blocked` stands for EAGAIN. */
ssize_t km_socket_result(ssize_t result, int blocked, km_failure *failure);

#endif
