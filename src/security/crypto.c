/* OpenSSL is linked in and hidden, so Lua reaches it through these. */
#include "security/api.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

typedef unsigned char byte;

int km_digest(const char *digest, const char *data, size_t length, char *into) {
    size_t size = 0;
    return EVP_Q_digest(NULL, digest, NULL, data, length, (byte *)into, &size) ? (int)size : 0;
}

int km_hmac(const char *digest, const char *key, size_t key_length, const char *data, size_t length,
            char *into) {
    size_t size = 0;
    bool done = EVP_Q_mac(NULL, "HMAC", NULL, digest, NULL, key, key_length, (const byte *)data,
                          length, (byte *)into, KM_MAX_DIGEST_BYTES, &size);
    return done ? (int)size : 0;
}

int km_pbkdf2(const char *digest, const char *password, int password_length, const char *salt,
              int salt_length, int iterations, char *into) {
    const EVP_MD *method = EVP_get_digestbyname(digest);
    int size = method ? EVP_MD_get_size(method) : 0;
    bool done = size > 0 && PKCS5_PBKDF2_HMAC(password, password_length, (const byte *)salt,
                                              salt_length, iterations, method, size, (byte *)into);
    return done ? size : 0;
}

int km_secure_random(char *into, int length) {
    return RAND_bytes((byte *)into, length) == 1 ? length : 0;
}

int km_secrets_equal(const char *a, const char *b, size_t length) {
    return CRYPTO_memcmp(a, b, length) == 0;
}

int km_base64_encode(const char *bytes, int length, char *into) {
    return EVP_EncodeBlock((byte *)into, (const byte *)bytes, length);
}

int km_base64_decode(const char *text, int length, char *into) {
    return EVP_DecodeBlock((byte *)into, (const byte *)text, length);
}
