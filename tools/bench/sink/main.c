/* Takes the settings of clients/shape.lua, and prints its totals for each line on stdin. */
#include "sink.h"

#include <errno.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/socket.h>

sink_state sink;

static SSL_CTX *load_tls(const char *certificate, const char *key) {
    SSL_CTX *context = must(SSL_CTX_new(TLS_server_method()), "SSL_CTX_new");
    /* One cipher, so that every client does the same work. */
    if (!SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
        !SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") ||
        !SSL_CTX_use_certificate_chain_file(context, certificate) ||
        !SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM))
        die(certificate, "cannot set up TLS");
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_default_read_buffer_len(context, 1 << 18);
    return context;
}

static void *accept_connections(void *listener) {
    for (int fd; (fd = accept(*(int *)listener, NULL, NULL)) >= 0;) open_connection(fd);
    die("accept", strerror(errno));
}

int main(int argc, char **argv) {
    static int listener;
    sink.port = (int)number_argument(argv, "port");
    sink.topics = (int)number_argument(argv, "topics");
    sink.partitions = (int)number_argument(argv, "partitions");
    sink.delay_ms = (int)number_argument(argv, "delay_ms");
    if (argc < 2 || sink.port < 1 || sink.partitions < 1) die("sink", "needs port and partitions");
    const char *certificate = text_argument(argv, "certificate");
    if (*certificate) sink.tls = load_tls(certificate, text_argument(argv, "private_key"));
    if (sink.tls && sink.delay_ms) die("sink", "cannot combine TLS with a delay");
    if (strcmp(text_argument(argv, "mode"), "consume") == 0) build_pool(argv);
    signal(SIGPIPE, SIG_IGN);

    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(sink.port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1024))
        die("listen", strerror(errno));
    start_thread(accept_connections, &listener);

    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout))
        printf("produced=%ld produced_bytes=%ld fetched=%ld commits=%ld listings=%ld\n",
               sink.produced, sink.produced_bytes, sink.fetched, sink.commits, sink.listings);
    _Exit(0); /* connections may still be running */
}
