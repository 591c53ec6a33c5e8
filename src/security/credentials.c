/* Loads the certificates that we trust, and the certificate and key that we present. */
#include "security/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/ssl.h>
#include <sys/stat.h>

/* A file or text that an option gave. Messages name the option, and never show the text. */
typedef struct {
    const char *path_option, *path, *text_option, *text;
} source;

/* What a source holds. With a key, the first certificate is the key's own. */
typedef struct {
    STACK_OF(X509) * certificates;
    EVP_PKEY *key;
} bundle;

static bool reject(const source *from, const char *problem, km_failure *failure) {
    /* A key pasted where its path belongs must not end up in a log. Its base64 starts "MI". */
    bool show_path = from->path && !strstr(from->path, "-----") && !strchr(from->path, '\n') &&
                     strncmp(from->path, "MI", 2) != 0;
    km_fail(failure, KM_FAILURE_TLS, "cannot use %s%s%s: %s",
            from->path ? from->path_option : from->text_option, show_path ? " " : "",
            show_path ? from->path : "", problem);
    return false;
}

static BIO *open_source(const source *from, km_failure *failure) {
    BIO *bio = from->path ? BIO_new_file(from->path, "rbe") : BIO_new_mem_buf(from->text, -1);
    if (!bio) reject(from, km_take_openssl_error(), failure);
    return bio;
}

static bool read_pem_certificates(const source *from, bundle *into, km_failure *failure) {
    BIO *bio = open_source(from, failure);
    if (!bio) return false;
    into->certificates = sk_X509_new_null();
    for (X509 *each; (each = PEM_read_bio_X509_AUX(bio, NULL, NULL, ""));)
        sk_X509_push(into->certificates, each);
    BIO_free(bio);
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
        return reject(from, "a PEM certificate in it is damaged", failure);
    ERR_clear_error();
    return sk_X509_num(into->certificates) > 0 ||
           reject(from, "it holds no PEM certificate", failure);
}

static bool read_pem_key(const source *from, const char *password, bundle *into,
                         km_failure *failure) {
    BIO *bio = open_source(from, failure);
    if (!bio) return false;
    /* Given no password at all, OpenSSL would prompt on the terminal. */
    into->key = PEM_read_bio_PrivateKey(bio, NULL, NULL, (void *)(password ? password : ""));
    BIO_free(bio);
    return into->key ||
           reject(from, "it holds no PEM private key, or ssl_key_password is missing or wrong",
                  failure);
}

static bool read_pkcs12(const source *from, const char *password, bundle *into,
                        km_failure *failure) {
    BIO *bio = open_source(from, failure);
    if (!bio) return false;
    PKCS12 *store = d2i_PKCS12_bio(bio, NULL);
    BIO_free(bio);
    if (!store)
        return reject(from,
                      "it is not PKCS#12. Convert a JKS store with: keytool -importkeystore "
                      "-srckeystore OLD.jks -destkeystore NEW.p12 -deststoretype PKCS12",
                      failure);
    X509 *own = NULL;
    into->certificates = sk_X509_new_null();
    bool parsed = PKCS12_parse(store, password, &into->key, &own, &into->certificates);
    PKCS12_free(store);
    if (own) sk_X509_unshift(into->certificates, own);
    if (parsed)
        return sk_X509_num(into->certificates) > 0 ||
               reject(from, "it holds no certificate", failure);
    if (ERR_GET_REASON(ERR_peek_last_error()) == PKCS12_R_MAC_VERIFY_FAILURE)
        return reject(from, "its password is missing or wrong", failure);
    if (ERR_GET_REASON(ERR_peek_error()) == ERR_R_UNSUPPORTED)
        return reject(from,
                      "its cipher is obsolete. Convert it to PEM with: openssl pkcs12 -legacy "
                      "-in OLD.p12 -out NEW.pem",
                      failure);
    return reject(from, km_take_openssl_error(), failure);
}

static bool finish(bundle *used, bool result) {
    sk_X509_pop_free(used->certificates, X509_free);
    EVP_PKEY_free(used->key);
    return result;
}

bool km_load_trust(SSL_CTX *context, const km_tls_config *config, km_failure *failure) {
    source pem = {"ssl_ca_location", config->ca_location, "ssl_ca_pem", config->ca_pem};
    source store = {"ssl_truststore_location", config->truststore_location, NULL, NULL};
    struct stat file;
    if (!config->verify_chain) return true;
    if (!pem.path && !pem.text && !store.path) {
        SSL_CTX_set_default_verify_paths(context); /* with none, verifying fails and says so */
        return true;
    }
    if (pem.path && !stat(pem.path, &file) && S_ISDIR(file.st_mode))
        return SSL_CTX_load_verify_dir(context, pem.path) ||
               reject(&pem, km_take_openssl_error(), failure);
    bundle trusted = {0};
    bool read = store.path ? read_pkcs12(&store, config->truststore_password, &trusted, failure)
                           : read_pem_certificates(&pem, &trusted, failure);
    for (int i = 0; read && i < sk_X509_num(trusted.certificates); i++)
        X509_STORE_add_cert(SSL_CTX_get_cert_store(context),
                            sk_X509_value(trusted.certificates, i));
    return finish(&trusted, read);
}

static bool present(SSL_CTX *context, const source *from, bundle *identity, km_failure *failure) {
    if (!identity->key) return reject(from, "it holds no private key", failure);
    X509 *own = sk_X509_shift(identity->certificates);
    bool matches = X509_check_private_key(own, identity->key);
    bool used =
        matches && SSL_CTX_use_cert_and_key(context, own, identity->key, identity->certificates, 1);
    X509_free(own);
    return used ||
           reject(from, matches ? km_take_openssl_error() : "the key is not the certificate's",
                  failure);
}

bool km_load_identity(SSL_CTX *context, const km_tls_config *config, km_failure *failure) {
    source certificate = {"ssl_certificate_location", config->certificate_location,
                          "ssl_certificate_pem", config->certificate_pem};
    source key = {"ssl_key_location", config->key_location, "ssl_key_pem", config->key_pem};
    source store = {"ssl_keystore_location", config->keystore_location, NULL, NULL};
    bundle identity = {0};
    if (store.path)
        return finish(&identity,
                      read_pkcs12(&store, config->keystore_password, &identity, failure) &&
                          present(context, &store, &identity, failure));
    if (!certificate.path && !certificate.text) return true;
    if (!key.path && !key.text) key = certificate; /* one file may hold both */
    return finish(&identity, read_pem_certificates(&certificate, &identity, failure) &&
                                 read_pem_key(&key, config->key_password, &identity, failure) &&
                                 present(context, &key, &identity, failure));
}
