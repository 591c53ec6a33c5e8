#include "network/wire.h"

#include "base/bytes.h"

enum { CORRELATION_BYTES = 4, LONGEST_SOFTWARE_TEXT = 30 };

static bool read_varint(const uint8_t **at, const uint8_t *end, uint32_t *value) {
    *value = 0;
    for (int shift = 0; shift < 32 && *at < end; shift += 7) {
        uint8_t byte = *(*at)++;
        *value |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return true;
    }
    return false;
}

ptrdiff_t km_reply_body_offset(const km_buffer *reply, bool flexible) {
    const uint8_t *at = reply->data + CORRELATION_BYTES, *end = reply->data + reply->length;
    uint32_t tags = 0, tag, size;
    if (flexible && !read_varint(&at, end, &tags)) return -1;
    for (; tags; tags--, at += size)
        if (!read_varint(&at, end, &tag) || !read_varint(&at, end, &size) || size > end - at)
            return -1;
    return at - reply->data;
}

static uint8_t *put_short_string(uint8_t *to, const char *text) {
    size_t length = strnlen(text, LONGEST_SOFTWARE_TEXT);
    *to++ = length + 1;
    return mempcpy(to, text, length);
}

size_t km_api_versions_body(uint8_t body[KM_API_VERSIONS_BODY_ROOM], int version,
                            const char *software_version) {
    if (version < KM_API_VERSIONS_FLEXIBLE) return 0;
    uint8_t *end = put_short_string(put_short_string(body, "kafmoon"), software_version);
    *end++ = 0; /* no tagged fields */
    return end - body;
}

/* The refusal is always in version 0: an error code, a count, then key, lowest and highest. */
int km_api_versions_fallback(const uint8_t *body, size_t length) {
    enum { FIRST_ENTRY = 6, ENTRY_BYTES = 6, HIGHEST = 4 };
    int32_t count = length >= FIRST_ENTRY ? km_load32(body + 2) : 0;
    for (size_t at = FIRST_ENTRY; count > 0 && at + ENTRY_BYTES <= length;
         count--, at += ENTRY_BYTES)
        if (km_load16(body + at) == KM_API_VERSIONS_KEY) return km_load16(body + at + HIGHEST);
    return 0;
}
