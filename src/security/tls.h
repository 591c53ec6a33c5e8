#ifndef KM_SECURITY_TLS_H
#define KM_SECURITY_TLS_H

#include "security/api.h"
#include "selector/transport.h"

#include <openssl/types.h>

enum { KM_TLS_FILES = 5 };

typedef struct km_file_version {
    int64_t inode, size, seconds, nanoseconds;
} km_file_version;

struct km_tls {
    km_loop *loop;
    km_tls_config config;
    SSL_CTX *context;
    km_file_version loaded[KM_TLS_FILES];
    bool hung_up_on, ever_heard; /* what has become of this client's hellos */
};

/* A TLS client on a connected socket, or NULL with `failure` filled in. */
km_transport *km_tls_transport(km_tls *settings, int fd, const char *host, km_failure *failure);

/* The context for a new connection, borrowed; or NULL with `failure` filled in. */
SSL_CTX *km_tls_context(km_tls *tls, km_failure *failure);

/* Both return false with `failure` filled in. */
bool km_load_trust(SSL_CTX *context, const km_tls_config *config, km_failure *failure);
bool km_load_identity(SSL_CTX *context, const km_tls_config *config, km_failure *failure);

/* The root cause in OpenSSL's error queue, which this empties: nginx may share it. */
const char *km_take_openssl_error(void);

#endif
