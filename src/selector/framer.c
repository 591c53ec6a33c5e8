#include "selector/framer.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <sys/param.h>

enum { FIRST_CAPACITY = 65536, GROWTH = 8, TLS_ALERT = 0x15, TLS_HANDSHAKE = 0x16, TLS_MAJOR = 3 };

static bool looks_like_tls(const uint8_t *prefix) {
    return (prefix[0] == TLS_ALERT || prefix[0] == TLS_HANDSHAKE) && prefix[1] == TLS_MAJOR;
}

static bool begin_frame(km_framer *framer, km_failure *failure) {
    int32_t size = km_load32(framer->prefix);
    if (!framer->started && looks_like_tls(framer->prefix)) {
        km_fail(failure, KM_FAILURE_MISMATCH,
                "the port speaks TLS; set security_protocol to SSL or SASL_SSL");
    } else if (!framer->started && !memcmp(framer->prefix, "HTTP", sizeof framer->prefix)) {
        km_fail(failure, KM_FAILURE_PROTOCOL, "the port speaks HTTP, not Kafka's protocol");
    } else if (size < 0) {
        km_fail(failure, KM_FAILURE_PROTOCOL, "a reply has the negative length %d", size);
    } else if ((uint32_t)size > framer->limit) {
        km_fail(failure, KM_FAILURE_PROTOCOL, "a reply of %d bytes is over max_response_bytes (%u)",
                size, framer->limit);
    } else {
        framer->size = size;
        framer->frame = km_buffer_reuse(size);
        if (!framer->frame) framer->frame = km_buffer_new(MIN(size, FIRST_CAPACITY));
        if (framer->frame) return true;
        km_fail(failure, KM_FAILURE_NETWORK, "out of memory for a reply");
    }
    return false;
}

ptrdiff_t km_framer_room(km_framer *framer, km_failure *failure) {
    km_buffer *frame = framer->frame;
    if (!frame) return 0;
    if (frame->length == frame->capacity && frame->length < framer->size) {
        frame = km_buffer_grow(frame, MIN(framer->size, (size_t)frame->capacity * GROWTH));
        if (!frame) {
            km_fail(failure, KM_FAILURE_NETWORK, "out of memory for a reply of %u bytes",
                    framer->size);
            return -1;
        }
        framer->frame = frame;
    }
    return MIN(framer->size, frame->capacity) - frame->length;
}

ptrdiff_t km_framer_feed(km_framer *framer, const uint8_t *bytes, size_t length,
                         km_failure *failure) {
    size_t used = 0;
    if (!framer->frame) {
        while (used < length && framer->prefix_length < sizeof framer->prefix)
            framer->prefix[framer->prefix_length++] = bytes[used++];
        if (framer->prefix_length < sizeof framer->prefix) return (ptrdiff_t)used;
        if (!begin_frame(framer, failure)) return -1;
    }
    ptrdiff_t room = km_framer_room(framer, failure);
    if (room < 0) return -1;
    size_t step = MIN((size_t)room, length - used);
    memcpy(framer->frame->data + framer->frame->length, bytes + used, step);
    framer->frame->length += step;
    return (ptrdiff_t)(used + step);
}

km_buffer *km_framer_take(km_framer *framer) {
    km_buffer *frame = framer->frame;
    if (!frame || frame->length < framer->size) return NULL;
    *framer = (km_framer){.limit = framer->limit, .started = true};
    return frame;
}

bool km_framer_midway(const km_framer *framer) {
    return framer->prefix_length > 0;
}

void km_framer_free(km_framer *framer) {
    km_buffer_release(framer->frame);
    *framer = (km_framer){.limit = framer->limit};
}
