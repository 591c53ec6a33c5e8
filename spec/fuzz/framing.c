/* However a stream is cut into reads, the framer gives exactly the frames that are in it. */
#include "base/bytes.h"
#include "fuzz.h"
#include "selector/framer.h"

enum { PREFIX = 4 };

/* Reads as a stream does: through `feed`, or straight into the frame. */
static ptrdiff_t read_some(km_framer *framer, const uint8_t *bytes, size_t length, bool direct,
                           km_failure *failure) {
    ptrdiff_t room = direct ? km_framer_room(framer, failure) : 0;
    if (room < 0) return room;
    if (room == 0) return km_framer_feed(framer, bytes, length, failure);
    size_t step = MIN((size_t)room, length);
    memcpy(framer->frame->data + framer->frame->length, bytes, step);
    framer->frame->length += step;
    return (ptrdiff_t)step;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_input input = {data, size};
    km_framer framer = {.limit = (1U << fuzz_take(&input) % 32) - 1};
    size_t longest_read = (size_t)1 << fuzz_take(&input) % 18;
    uint32_t cuts = fuzz_take(&input);
    const uint8_t *frame_start = input.data, *at = input.data, *end = at + input.size;

    while (at < end) {
        cuts = cuts * 1664525 + 1013904223;
        size_t length = MIN(1 + (cuts >> 8) % longest_read, (size_t)(end - at));
        km_failure failure = {0};
        ptrdiff_t used = read_some(&framer, at, length, cuts >> 31, &failure);
        if (used < 0) {
            bool other_protocol = frame_start == input.data &&
                                  (failure.kind == KM_FAILURE_MISMATCH || *frame_start == 'H');
            assert(other_protocol || (uint32_t)km_load32(frame_start) > framer.limit);
            assert(failure.kind != KM_FAILURE_NONE && failure.message[0]);
            break;
        }
        assert(used > 0 && (size_t)used <= length);
        at += used;
        assert(km_framer_midway(&framer));
        km_buffer *frame = km_framer_take(&framer);
        if (!frame) {
            assert(at - frame_start < PREFIX || at - frame_start - PREFIX < km_load32(frame_start));
            continue;
        }
        assert(frame->length == (uint32_t)km_load32(frame_start) && frame->length <= framer.limit);
        assert(at == frame_start + PREFIX + frame->length);
        assert(memcmp(frame->data, frame_start + PREFIX, frame->length) == 0);
        km_buffer_release(frame);
        frame_start = at;
    }
    km_framer_free(&framer);
    return 0;
}
