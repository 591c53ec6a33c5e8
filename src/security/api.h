/* TLS settings, and the cryptography that SASL mechanisms need. */
#ifndef KM_SECURITY_API_H
#define KM_SECURITY_API_H

#include "selector/api.h"

typedef struct km_tls km_tls;

/* Any string may be NULL. All are copied. */
typedef struct km_tls_config {
    const char *ca_location, *ca_pem, *truststore_location, *truststore_password;
    const char *certificate_location, *certificate_pem, *key_location, *key_pem, *key_password;
    const char *keystore_location, *keystore_password;
    bool verify_chain, verify_host, require_tls13;
} km_tls_config;

/* Reads no file: that happens when a connection needs it, and again if the files have changed. */
KM_API km_tls *km_tls_new(km_loop *loop, const km_tls_config *config);
KM_API void km_tls_free(km_tls *tls);

enum { KM_MAX_DIGEST_BYTES = 64 };

/* `digest` is OpenSSL's name for it. Each returns the length written, or 0 on failure. */
KM_API int km_digest(const char *digest, const char *data, size_t length, char *into);
KM_API int km_hmac(const char *digest, const char *key, size_t key_length, const char *data,
                   size_t length, char *into);
KM_API int km_pbkdf2(const char *digest, const char *password, int password_length,
                     const char *salt, int salt_length, int iterations, char *into);
KM_API int km_secure_random(char *into, int length);
KM_API int km_secrets_equal(const char *a, const char *b, size_t length);

/* Both return the length written; decoding counts padding as bytes, and gives -1 for bad text. */
KM_API int km_base64_encode(const char *bytes, int length, char *into);
KM_API int km_base64_decode(const char *text, int length, char *into);

#endif
