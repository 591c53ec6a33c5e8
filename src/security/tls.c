/* The TLS transport. */
#include "security/tls.h"

#include "base/memory.h"
#include "selector/address.h"
#include "selector/loop.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { RECORD_BYTES = 16384, MOST_GATHERED = 8 };

/* A plaintext port hangs up because of the hello; a proxy with no broker behind it, regardless.
 * After a hang-up, this much silence tells them apart. */
static const double SILENCE = 0.25;

typedef struct {
    uint8_t *bytes;
    size_t sent, length, capacity;
} sealed_bytes;

typedef struct {
    int length; /* before sealing */
    size_t end; /* in the sealed bytes */
} sealed_record;

typedef struct {
    km_transport base;
    km_tls *settings;
    SSL *ssl;
    km_timer hello; /* runs while the hello is held back */
    const char *host;
    km_failure socket_failure;
    sealed_bytes sealed;
    sealed_record records[MOST_GATHERED];
    int gathered, reported;
    bool heard, got_data, certificate_requested;
    uint8_t record[RECORD_BYTES];
} tls_transport;

/* OpenSSL's own socket BIO makes a system call for each record, and raises SIGPIPE. */
static int socket_write(BIO *bio, const char *bytes, int length) {
    sealed_bytes *sealed = &((tls_transport *)BIO_get_data(bio))->sealed;
    if (sealed->length + length > sealed->capacity) {
        sealed->capacity = 2 * (sealed->length + length);
        sealed->bytes = km_reallocate(sealed->bytes, sealed->capacity);
    }
    memcpy(sealed->bytes + sealed->length, bytes, length);
    sealed->length += length;
    return length;
}

static ssize_t send_sealed(tls_transport *tls, km_failure *failure) {
    sealed_bytes *sealed = &tls->sealed;
    while (sealed->sent < sealed->length) {
        ssize_t sent = send(tls->base.fd, sealed->bytes + sealed->sent,
                            sealed->length - sealed->sent, MSG_NOSIGNAL);
        if (sent <= 0) return km_socket_result(sent, KM_IO_WANTS_WRITE, failure);
        sealed->sent += sent;
    }
    sealed->sent = sealed->length = 0;
    return KM_IO_DONE;
}

static int socket_read(BIO *bio, char *into, int size) {
    tls_transport *tls = BIO_get_data(bio);
    ssize_t got =
        km_socket_result(recv(tls->base.fd, into, size, 0), KM_IO_WANTS_READ, &tls->socket_failure);
    BIO_clear_retry_flags(bio);
    if (got == KM_IO_WANTS_READ) BIO_set_retry_read(bio);
    if (got > 0) tls->heard = tls->settings->ever_heard = true;
    return got > 0 ? (int)got : -1;
}

static long socket_control(BIO *bio, int command, long number, void *pointer) {
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static BIO_METHOD *socket_method;

static void define_socket_method(void) {
    socket_method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "kafmoon");
    BIO_meth_set_write(socket_method, socket_write);
    BIO_meth_set_read(socket_method, socket_read);
    BIO_meth_set_ctrl(socket_method, socket_control);
}

static void explain_certificate(const tls_transport *tls, long verdict, km_failure *failure) {
    const char *reason = X509_verify_cert_error_string(verdict);
    switch (verdict) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
        km_fail(failure, KM_FAILURE_TLS, "the broker's certificate is not for the host %s (%s)",
                tls->host, reason);
        break;
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
        km_fail(failure, KM_FAILURE_TLS,
                "the broker's certificate is from an unknown CA (%s); set ssl_ca_location", reason);
        break;
    default:
        km_fail(failure, KM_FAILURE_TLS, "the broker's certificate is not valid (%s)", reason);
    }
}

static void explain_protocol(const tls_transport *tls, km_failure *failure) {
    int code = ERR_GET_REASON(ERR_peek_error());
    const char *reason = km_take_openssl_error();
    bool alerted = code > SSL_AD_REASON_OFFSET;
    if (tls->got_data) /* the set-up is right, so connecting again may well work */
        km_fail(failure, KM_FAILURE_NETWORK, "TLS error: %s", reason);
    else if (code == SSL_R_CERTIFICATE_VERIFY_FAILED)
        explain_certificate(tls, SSL_get_verify_result(tls->ssl), failure);
    else if (code == SSL_R_WRONG_VERSION_NUMBER || code == SSL_R_PACKET_LENGTH_TOO_LONG)
        km_fail(failure, KM_FAILURE_MISMATCH, "the port does not speak TLS (%s)", reason);
    else if (code == SSL_R_TLSV1_ALERT_USER_CANCELLED) /* how a JVM closes in mid-handshake */
        km_fail(failure, KM_FAILURE_NETWORK, "the broker gave up the TLS handshake");
    else if (alerted && tls->certificate_requested && SSL_get_certificate(tls->ssl))
        km_fail(failure, KM_FAILURE_TLS, "the broker rejected our client certificate (%s)", reason);
    else if (alerted && tls->certificate_requested)
        km_fail(failure, KM_FAILURE_TLS,
                "the broker requires a client certificate (%s); set ssl_certificate_location and "
                "ssl_key_location",
                reason);
    else
        km_fail(failure, KM_FAILURE_TLS, "the TLS handshake failed: %s", reason);
}

static void explain_hangup(const tls_transport *tls, km_failure *failure) {
    tls->settings->hung_up_on = true;
    km_fail(failure, KM_FAILURE_TLS_HANGUP, "no answer to the TLS hello: %s",
            tls->socket_failure.message);
}

/* For an OpenSSL call that moved no bytes. */
static ssize_t explain(tls_transport *tls, int result, km_failure *failure) {
    int error = SSL_get_error(tls->ssl, result);
    if (error == SSL_ERROR_WANT_READ) return KM_IO_WANTS_READ;
    if (error == SSL_ERROR_ZERO_RETURN)
        km_socket_result(0, 0, failure);
    else if (!tls->socket_failure.kind)
        explain_protocol(tls, failure);
    else if (tls->heard)
        *failure = tls->socket_failure;
    else
        explain_hangup(tls, failure);
    ERR_clear_error();
    return KM_IO_FAILED;
}

/* SSL_get_error reads the thread's error queue, so each operation starts with it empty. */
static tls_transport *begin(km_transport *transport) {
    tls_transport *tls = KM_CONTAINER(transport, tls_transport, base);
    if (ERR_peek_error()) ERR_clear_error();
    tls->socket_failure.kind = KM_FAILURE_NONE;
    return tls;
}

static ssize_t tls_handshake(km_transport *transport, km_failure *failure) {
    tls_transport *tls = begin(transport);
    if (tls->hello.position) {
        ssize_t peeked = km_socket_result(recv(transport->fd, tls->record, 1, MSG_PEEK),
                                          KM_IO_WANTS_READ, failure);
        if (peeked < 0) return peeked;
        km_timers_stop(&tls->settings->loop->timers, &tls->hello);
    }
    int result = SSL_connect(tls->ssl);
    ssize_t outcome = result == 1 ? KM_IO_DONE : explain(tls, result, failure);
    /* If the socket has broken, the next read says so, after any alert that says why. */
    km_failure unused;
    bool blocked = send_sealed(tls, &unused) == KM_IO_WANTS_WRITE;
    return blocked && outcome != KM_IO_FAILED ? KM_IO_WANTS_WRITE : outcome;
}

/* The stream is waiting to read, and so hears of whatever comes of it. */
static void send_held_hello(km_timer *timer, double now) {
    (void)now;
    km_failure unused;
    tls_handshake(&KM_CONTAINER(timer, tls_transport, hello)->base, &unused);
}

static ssize_t tls_read(km_transport *transport, void *into, size_t size, km_failure *failure) {
    tls_transport *tls = begin(transport);
    int got = SSL_read(tls->ssl, into, (int)MIN(size, RECORD_BYTES));
    if (got <= 0) return explain(tls, got, failure);
    tls->got_data = true;
    return got;
}

/* Takes one record's worth off the front of the pieces, copying only if it spans several. */
static struct iovec next_record(tls_transport *tls, struct iovec **pieces,
                                const struct iovec *end) {
    bool in_place = *pieces + 1 == end || (*pieces)->iov_len >= RECORD_BYTES;
    struct iovec record = {in_place ? (*pieces)->iov_base : tls->record, 0};
    while (*pieces < end && record.iov_len < RECORD_BYTES) {
        struct iovec *piece = *pieces;
        size_t step = MIN(piece->iov_len, RECORD_BYTES - record.iov_len);
        if (!in_place) memcpy(tls->record + record.iov_len, piece->iov_base, step);
        record.iov_len += step;
        *piece = (struct iovec){(uint8_t *)piece->iov_base + step, piece->iov_len - step};
        if (!piece->iov_len) ++*pieces;
    }
    return record;
}

/* Seals several records for one system call. Each counts as written as soon as it has left, since
 * the broker may then act on it. */
static ssize_t tls_write(km_transport *transport, struct iovec *pieces, int count,
                         km_failure *failure) {
    tls_transport *tls = begin(transport);
    if (tls->reported == tls->gathered) {
        tls->reported = tls->gathered = 0;
        for (struct iovec *end = pieces + count; pieces < end && tls->gathered < MOST_GATHERED;) {
            struct iovec record = next_record(tls, &pieces, end);
            int length = SSL_write(tls->ssl, record.iov_base, (int)record.iov_len);
            if (length <= 0) return explain(tls, length, failure);
            tls->records[tls->gathered++] = (sealed_record){length, tls->sealed.length};
        }
    }
    ssize_t result = send_sealed(tls, failure), written = 0;
    while (tls->reported < tls->gathered &&
           (result == KM_IO_DONE || tls->records[tls->reported].end <= tls->sealed.sent))
        written += tls->records[tls->reported++].length;
    return written ? written : result;
}

static bool tls_has_input(const km_transport *transport) {
    return SSL_has_pending(KM_CONTAINER(transport, tls_transport, base)->ssl);
}

/* No close_notify: every frame has a length, so the broker can tell a cut-off one. */
static void tls_free(km_transport *transport) {
    tls_transport *tls = KM_CONTAINER(transport, tls_transport, base);
    km_timers_stop(&tls->settings->loop->timers, &tls->hello);
    SSL_free(tls->ssl);
    free(tls->sealed.bytes);
    free(tls);
}

static int on_certificate_request(SSL *ssl, void *data) {
    (void)ssl;
    ((tls_transport *)data)->certificate_requested = true;
    return 1;
}

static bool name_the_host(SSL *ssl, const char *host, bool verify) {
    km_address literal;
    if (km_address_parse(&literal, host, 0))
        return !verify || X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host);
    /* Neither SNI nor a certificate has the dot that ends an absolute name. */
    char *name = km_copy_string(host), *last = strrchr(name, '.');
    if (last && !last[1]) *last = '\0';
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    bool named = SSL_set_tlsext_host_name(ssl, name) && (!verify || SSL_set1_host(ssl, name));
    free(name);
    return named;
}

km_transport *km_tls_transport(km_tls *settings, int fd, const char *host, km_failure *failure) {
    static const km_transport_methods methods = {tls_handshake, tls_read, tls_write, tls_has_input,
                                                 tls_free};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, define_socket_method);
    SSL_CTX *context = km_tls_context(settings, failure);
    if (!context) return NULL;
    tls_transport *tls = km_allocate(sizeof *tls);
    tls->base = (km_transport){&methods, fd};
    tls->settings = settings;
    tls->host = host;
    tls->hello.expire = send_held_hello;
    tls->ssl = SSL_new(context);
    bool named = tls->ssl && name_the_host(tls->ssl, host, settings->config.verify_host);
    BIO *bio = named ? BIO_new(socket_method) : NULL;
    if (!bio) {
        km_fail(failure, KM_FAILURE_TLS, "cannot start TLS: %s", km_take_openssl_error());
        tls_free(&tls->base);
        return NULL;
    }
    BIO_set_data(bio, tls);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls->ssl, bio, bio);
    SSL_set_cert_cb(tls->ssl, on_certificate_request, tls);
    if (settings->hung_up_on && !settings->ever_heard)
        km_loop_start_timer(settings->loop, &tls->hello, km_now() + SILENCE);
    return &tls->base;
}
