/* A broker that says anything, from ApiVersions on: every request still ends once, in order. */
#include "fuzz.h"
#include "network/internal.h"
#include "network/wire.h"

#include <math.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CONNECTION_ID = 1, PIPELINED = 3, MAX_CALLS = 40, METADATA = 3 };

typedef struct {
    km_loop *loop;
    km_connection *connection;
    uint8_t flexible, silent; /* a bit for each call in turn */
    uint32_t sent, last_answered;
    int endings[MAX_CALLS + 1];
    bool closed;
} session;

static void send_next(session *run) {
    if (!run->connection || run->connection->state != KM_READY || run->sent == MAX_CALLS) return;
    int bit = 1 << run->sent++ % 8;
    int flags =
        (run->flexible & bit ? KM_SEND_FLEXIBLE : 0) | (run->silent & bit ? KM_SEND_NO_REPLY : 0);
    km_connection_send(run->connection, run->sent, METADATA, 0, flags, INFINITY, "", 0, NULL, 0);
}

static void handle(session *run, const km_event *event) {
    assert(!run->closed && event->target == CONNECTION_ID);
    assert(!event->buffer || event->offset <= event->buffer->length);
    if (event->type == KM_EVENT_CLOSED) run->closed = true;
    if (event->type == KM_EVENT_VERSIONS) {
        assert(run->sent == 0 && event->code >= 0 && event->code <= KM_API_VERSIONS_NEWEST);
        km_connection_ready(run->connection, INFINITY, km_now());
        for (int i = 0; i < PIPELINED; i++) send_next(run);
    }
    if (event->type != KM_EVENT_REPLY && event->type != KM_EVENT_LOST) return;
    assert(event->call >= 1 && event->call <= run->sent);
    run->endings[event->call]++;
    if (event->buffer) {
        assert(event->call > run->last_answered);
        run->last_answered = event->call;
    }
    send_next(run);
}

static void turn(session *run) {
    km_loop_run(run->loop, false);
    for (const km_event *event; (event = km_loop_next_event(run->loop));) handle(run, event);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static km_loop *loop;
    if (!loop) loop = km_loop_new();
    const km_client_config config = {.client_id = "fuzz",
                                     .software_version = "0",
                                     .max_idle = INFINITY,
                                     .max_in_flight = PIPELINED,
                                     .max_response_bytes = 100 << 20};
    fuzz_input input = {data, size};
    km_client *client = km_client_new(loop, &config);
    session run = {.loop = loop, .connection = km_connection_new(client, CONNECTION_ID, "", 0)};
    run.flexible = fuzz_take(&input);
    run.silent = fuzz_take(&input);

    int sockets[2];
    int failed = socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets);
    assert(!failed);
    km_stream *stream = &run.connection->stream;
    run.connection->setup_deadline = INFINITY;
    km_stream_adopt(stream, sockets[0]);
    stream->handlers->opened(stream, km_now());

    /* The rest of the input is writes, each after a byte that gives its length. */
    while (input.size && run.connection->state != KM_DISCONNECTED) {
        size_t length = fuzz_take(&input);
        length = MIN(length, input.size);
        send(sockets[1], input.data, length, MSG_NOSIGNAL);
        input = (fuzz_input){input.data + length, input.size - length};
        turn(&run);
    }
    close(sockets[1]);
    turn(&run);
    assert(run.connection->state == KM_DISCONNECTED);
    km_connection_free(run.connection, km_now());
    run.connection = NULL;
    turn(&run);
    km_client_free(client);

    assert(run.closed && loop->replies_expected == 0);
    for (uint32_t call = 1; call <= run.sent; call++) assert(run.endings[call] == 1);
    return 0;
}
