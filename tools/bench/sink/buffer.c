#include "sink.h"

uint8_t *extend(buffer *out, size_t count) {
    if (out->length + count > out->capacity) {
        out->capacity = 2 * (out->length + count);
        out->data = must(realloc(out->data, out->capacity), "realloc");
    }
    out->length += count;
    return out->data + out->length - count;
}

void store(uint8_t *at, int width, uint64_t value) {
    for (; width--; value >>= 8) at[width] = value;
}

void put(buffer *out, int width, int64_t value) {
    store(extend(out, width), width, value);
}

void put_bytes(buffer *out, const void *bytes, size_t count) {
    if (count) memcpy(extend(out, count), bytes, count);
}

void put_string(buffer *out, const char *text) {
    put(out, 2, (int64_t)strlen(text));
    put_bytes(out, text, strlen(text));
}

void put_varint(buffer *out, int64_t value) {
    uint64_t zigzag = (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
    for (; zigzag >= 0x80; zigzag >>= 7) put(out, 1, (int64_t)(zigzag | 0x80));
    put(out, 1, (int64_t)zigzag);
}
