/* Requests between sending and their reply, which a broker gives in order. */
#include "base/bytes.h"
#include "base/memory.h"
#include "network/internal.h"
#include "network/wire.h"

#include <math.h>
#include <stdlib.h>

/* Java's client keeps the eight ids above this for SASL, and brokers' logs are read that way. */
enum { LAST_CORRELATION_ID = INT32_MAX - 8, LENGTH_BYTES = 4, CORRELATION_BYTES = 4 };

km_request *km_in_flight_oldest(const km_connection *connection) {
    if (!connection->in_flight_count) return NULL;
    return KM_CONTAINER(connection->in_flight.next, km_request, link);
}

static void write_header(km_connection *connection, const km_request *request, size_t body_size) {
    const km_client *client = connection->client;
    size_t tags = request->flags & KM_SEND_FLEXIBLE ? 1 : 0;
    uint8_t prefix[KM_REQUEST_PREFIX_BYTES];
    km_store32(prefix, (int32_t)(sizeof prefix - LENGTH_BYTES + client->client_id_length + tags +
                                 body_size));
    km_store16(prefix + 4, (int16_t)request->api_key);
    km_store16(prefix + 6, (int16_t)request->version);
    km_store32(prefix + 8, request->correlation_id);
    km_store16(prefix + 12, (int16_t)client->client_id_length);
    km_stream_write(&connection->stream, prefix, sizeof prefix);
    /* The string's terminator is the count of tagged fields. */
    km_stream_write(&connection->stream, client->config.client_id, client->client_id_length + tags);
}

static void write_request(km_connection *connection, km_request *request, const char *body,
                          size_t length, const km_splice *splices, int splice_count) {
    km_stream *stream = &connection->stream;
    size_t size = length, done = 0;
    for (int i = 0; i < splice_count; i++)
        for (const km_buffer *part = splices[i].chain; part; part = part->next)
            size += part->length;
    request->start = stream->output.queued;
    write_header(connection, request, size);
    for (int i = 0; i < splice_count; done = splices[i++].offset) {
        km_stream_write(stream, body + done, splices[i].offset - done);
        km_stream_write_chain(stream, splices[i].chain);
    }
    if (length > done) km_stream_write(stream, body + done, length - done);
    request->end = stream->output.queued;
}

double km_connection_send(km_connection *connection, uint32_t call, int api_key, int version,
                          int flags, double timeout, const char *body, size_t length,
                          const km_splice *splices, int splice_count) {
    km_client *client = connection->client;
    if (connection->stream.phase != KM_STREAM_OPEN) {
        km_loop_emit(client->loop,
                     (km_event){.type = KM_EVENT_LOST, .target = connection->id, .call = call});
        return 0;
    }
    if (client->next_correlation_id > LAST_CORRELATION_ID) client->next_correlation_id = 0;
    km_request *request = km_reallocate(NULL, sizeof *request);
    double now = km_now();
    *request = (km_request){.call = call,
                            .correlation_id = client->next_correlation_id++,
                            .api_key = api_key,
                            .version = version,
                            .flags = flags,
                            .sent_at = now,
                            .deadline = now + timeout};
    write_request(connection, request, body, length, splices, splice_count);
    km_list_insert_before(&connection->in_flight, &request->link);
    connection->in_flight_count++;
    client->loop->replies_expected++;
    km_connection_changed(connection);
    return (double)(request->end - request->start);
}

static void remove_request(km_connection *connection, km_request *request) {
    km_list_remove(&request->link);
    free(request);
    connection->in_flight_count--;
    connection->client->loop->replies_expected--;
}

static void complete(km_connection *connection, km_request *request, km_buffer *reply,
                     ptrdiff_t offset, double now) {
    uint32_t call = request->call;
    int version = request->version;
    double seconds = fmax(0, now - request->sent_at);
    remove_request(connection, request);
    connection->active_at = now;
    connection->reprieved = false;
    km_connection_changed(connection);
    if (!call) {
        km_connection_on_versions(connection, version, reply, now);
        return;
    }
    km_loop_emit(connection->client->loop, (km_event){.type = KM_EVENT_REPLY,
                                                      .target = connection->id,
                                                      .call = call,
                                                      .offset = offset,
                                                      .seconds = seconds,
                                                      .buffer = reply});
}

/* Returns where the body starts, or -1 with `failure` filled in. */
static ptrdiff_t check_reply(const km_request *request, const km_buffer *reply,
                             km_failure *failure) {
    if (!request || request->flags & KM_SEND_NO_REPLY) {
        km_fail(failure, KM_FAILURE_PROTOCOL, "a reply came when none was due");
    } else if (reply->length < CORRELATION_BYTES) {
        km_fail(failure, KM_FAILURE_PROTOCOL, "a reply of %u bytes is too short for its header",
                reply->length);
    } else if (km_load32(reply->data) != request->correlation_id) {
        km_fail(failure, KM_FAILURE_PROTOCOL, "a reply has correlation id %d where %d was due",
                km_load32(reply->data), request->correlation_id);
    } else {
        /* ApiVersions keeps the old header, so that a client of any age can read the refusal. */
        ptrdiff_t offset = km_reply_body_offset(reply, request->flags & KM_SEND_FLEXIBLE &&
                                                           request->api_key != KM_API_VERSIONS_KEY);
        if (offset >= 0) return offset;
        km_fail(failure, KM_FAILURE_PROTOCOL, "a reply's header is malformed");
    }
    return -1;
}

void km_in_flight_on_frame(km_stream *stream, km_buffer *frame, double now) {
    km_connection *connection = KM_CONTAINER(stream, km_connection, stream);
    km_request *request = km_in_flight_oldest(connection);
    km_failure failure;
    ptrdiff_t offset = check_reply(request, frame, &failure);
    if (offset >= 0) {
        complete(connection, request, frame, offset, now);
        return;
    }
    km_buffer_release(frame);
    km_connection_fail(connection, &failure, now);
}

void km_in_flight_on_wrote(km_stream *stream, double now) {
    km_connection *connection = KM_CONTAINER(stream, km_connection, stream);
    KM_LIST_EACH(link, &connection->in_flight) {
        km_request *request = KM_CONTAINER(link, km_request, link);
        if (request->flags & KM_SEND_NO_REPLY && request->end <= stream->output.written)
            complete(connection, request, NULL, 0, now);
    }
}

void km_in_flight_lose_all(km_connection *connection) {
    KM_LIST_EACH(link, &connection->in_flight) {
        km_request *request = KM_CONTAINER(link, km_request, link);
        if (request->call)
            km_loop_emit(connection->client->loop,
                         (km_event){.type = KM_EVENT_LOST,
                                    .target = connection->id,
                                    .call = request->call,
                                    .code = request->start < connection->stream.output.written});
        remove_request(connection, request);
    }
}

void km_connection_throttle(km_connection *connection, double until, double now) {
    double added = until - fmax(now, connection->throttled_until);
    if (added <= 0) return;
    connection->throttled_until = until;
    KM_LIST_EACH(link, &connection->in_flight) {
        KM_CONTAINER(link, km_request, link)->deadline += added;
    }
    km_connection_changed(connection);
}
