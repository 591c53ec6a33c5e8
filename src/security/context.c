/* A client's TLS settings, and the OpenSSL context that is rebuilt when their files change. */
#include "base/memory.h"
#include "security/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { READ_AHEAD_BYTES = 65536 };

const char *km_take_openssl_error(void) {
    unsigned long code = ERR_get_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    ERR_clear_error();
    return reason ? reason : "no reason given";
}

static void each_string(km_tls_config *config, void (*visit)(const char **string)) {
    const char **strings[] = {&config->ca_location,          &config->ca_pem,
                              &config->truststore_location,  &config->truststore_password,
                              &config->certificate_location, &config->certificate_pem,
                              &config->key_location,         &config->key_pem,
                              &config->key_password,         &config->keystore_location,
                              &config->keystore_password};
    for (size_t i = 0; i < sizeof strings / sizeof *strings; i++)
        if (*strings[i]) visit(strings[i]);
}

static void copy_string(const char **string) {
    *string = km_copy_string(*string);
}

static void wipe_string(const char **string) {
    explicit_bzero((char *)*string, strlen(*string));
    free((char *)*string);
}

km_tls *km_tls_new(km_loop *loop, const km_tls_config *config) {
    km_tls *tls = km_allocate(sizeof *tls);
    tls->loop = loop;
    tls->config = *config;
    each_string(&tls->config, copy_string);
    return tls;
}

void km_tls_free(km_tls *tls) {
    if (!tls) return;
    SSL_CTX_free(tls->context);
    each_string(&tls->config, wipe_string);
    free(tls);
}

static SSL_CTX *build_context(const km_tls_config *config, km_failure *failure) {
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context) {
        km_fail(failure, KM_FAILURE_TLS, "cannot start OpenSSL: %s", km_take_openssl_error());
        return NULL;
    }
    SSL_CTX_set_min_proto_version(context, config->require_tls13 ? TLS1_3_VERSION : TLS1_2_VERSION);
    SSL_CTX_set_verify(context, config->verify_chain ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, NULL);
    /* As in Java, any certificate in the trust store is an anchor, even an intermediate one. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_default_read_buffer_len(context, READ_AHEAD_BYTES);
    bool loaded =
        km_load_trust(context, config, failure) && km_load_identity(context, config, failure);
    ERR_clear_error();
    if (loaded) return context;
    SSL_CTX_free(context);
    return NULL;
}

SSL_CTX *km_tls_context(km_tls *tls, km_failure *failure) {
    const km_tls_config *config = &tls->config;
    const char *paths[KM_TLS_FILES] = {config->ca_location, config->truststore_location,
                                       config->certificate_location, config->key_location,
                                       config->keystore_location};
    km_file_version current[KM_TLS_FILES] = {0};
    struct stat file;
    for (int i = 0; i < KM_TLS_FILES; i++)
        if (paths[i] && !stat(paths[i], &file))
            current[i] = (km_file_version){(int64_t)file.st_ino, file.st_size, file.st_ctim.tv_sec,
                                           file.st_ctim.tv_nsec};
    if (tls->context && !memcmp(current, tls->loaded, sizeof current)) return tls->context;

    SSL_CTX *fresh = build_context(config, failure);
    /* Halfway through a renewal the key may not match yet, so what worked before stays in use. */
    if (!fresh) return tls->context;
    SSL_CTX_free(tls->context);
    memcpy(tls->loaded, current, sizeof current);
    tls->context = fresh;
    return fresh;
}
