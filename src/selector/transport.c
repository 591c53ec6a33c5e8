#include "selector/transport.h"

#include "base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

ssize_t km_socket_result(ssize_t result, int blocked, km_failure *failure) {
    if (result > 0) return result;
    if (result < 0 && (errno == EAGAIN || errno == EINTR)) return blocked;
    km_fail(failure, KM_FAILURE_NETWORK, "%s",
            result ? strerror(errno) : "the broker closed the connection");
    return KM_IO_FAILED;
}

static ssize_t plain_handshake(km_transport *transport, km_failure *failure) {
    (void)transport, (void)failure;
    return KM_IO_DONE;
}

static ssize_t plain_read(km_transport *transport, void *into, size_t size, km_failure *failure) {
    return km_socket_result(recv(transport->fd, into, size, 0), KM_IO_WANTS_READ, failure);
}

static ssize_t plain_write(km_transport *transport, struct iovec *pieces, int count,
                           km_failure *failure) {
    struct msghdr message = {.msg_iov = pieces, .msg_iovlen = count};
    return km_socket_result(sendmsg(transport->fd, &message, MSG_NOSIGNAL), KM_IO_WANTS_WRITE,
                            failure);
}

static bool plain_has_input(const km_transport *transport) {
    (void)transport;
    return false;
}

static void plain_free(km_transport *transport) {
    free(transport);
}

km_transport *km_plain_transport(int fd) {
    static const km_transport_methods methods = {plain_handshake, plain_read, plain_write,
                                                 plain_has_input, plain_free};
    km_transport *transport = km_allocate(sizeof *transport);
    *transport = (km_transport){&methods, fd};
    return transport;
}
