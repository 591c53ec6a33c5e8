/* The two parsers of wire.c stay inside a reply that has no slack after it. */
#include "fuzz.h"
#include "network/wire.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>

enum { CORRELATION_BYTES = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int fallback = km_api_versions_fallback(data, size);
    assert(fallback >= INT16_MIN && fallback <= INT16_MAX);
    if (size < CORRELATION_BYTES) return 0;

    km_buffer *reply = km_allocate(sizeof *reply + size);
    reply->length = reply->capacity = size;
    memcpy(reply->data, data, size);
    ASAN_POISON_MEMORY_REGION(reply->data + size, sizeof *reply - offsetof(km_buffer, data));
    assert(km_reply_body_offset(reply, false) == CORRELATION_BYTES);
    ptrdiff_t offset = km_reply_body_offset(reply, true);
    assert(offset == -1 || (offset > CORRELATION_BYTES && (size_t)offset <= size));
    if (offset > 0) {
        reply->length = offset;
        assert(km_reply_body_offset(reply, true) == offset);
        reply->length--;
        assert(km_reply_body_offset(reply, true) == -1);
    }
    free(reply);
    return 0;
}
