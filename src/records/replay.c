#include "records/decompress.h"
#include "records/writer.h"

bool km_replay_start(km_replay *replay, const km_writer *writer) {
    km_buffer *whole = km_writer_flatten(writer);
    if (!whole) return false;
    *replay = (km_replay){.base_timestamp = writer->base_timestamp};
    const uint8_t *records = whole->data + KM_BATCH_HEADER_SIZE;
    if (writer->codec == KM_CODEC_NONE) {
        replay->buffer = whole;
        replay->next = records;
        return true;
    }
    bool done = km_decompress(writer->codec, records, whole->length - KM_BATCH_HEADER_SIZE,
                              writer->plain_size, &replay->buffer) == KM_READ_OK;
    km_buffer_release(whole);
    if (done) {
        replay->next = replay->buffer->data;
    } else {
        km_buffer_release(replay->buffer);
    }
    return done;
}

static int64_t take_varint(km_replay *replay) {
    uint64_t bits = 0;
    for (int shift = 0;; shift += 7) {
        uint8_t byte = *replay->next++;
        bits |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return km_unzigzag(bits);
    }
}

static const char *take_field(km_replay *replay, int32_t *length) {
    *length = (int32_t)take_varint(replay);
    const char *bytes = (const char *)replay->next;
    if (*length > 0) replay->next += *length;
    return bytes;
}

void km_replay_next(km_replay *replay) {
    km_new_record *record = &replay->record;
    int64_t length = take_varint(replay);
    const uint8_t *end = replay->next + length;
    replay->next++; /* attributes */
    record->timestamp = replay->base_timestamp + take_varint(replay);
    take_varint(replay); /* offset delta */
    record->key = take_field(replay, &record->key_length);
    record->value = take_field(replay, &record->value_length);
    record->header_count = (int32_t)take_varint(replay);
    record->headers = replay->next;
    record->headers_length = (size_t)(end - replay->next);
    replay->next = end;
}
