/* Any bytes decompress within the limit or are refused, and harm no later batch. */
#include "fuzz.h"
#include "records/compress.h"
#include "records/decompress.h"

enum { CODECS = 4, LEVELS = 9, EARLIER_BYTE = 0x5a };

/* After `earlier` bytes of another batch, which must survive. */
static enum km_read_status decompress(int codec, fuzz_input packed, size_t limit, uint32_t earlier,
                                      km_buffer **output) {
    *output = km_buffer_new(earlier);
    memset((*output)->data, EARLIER_BYTE, (*output)->length = earlier);
    enum km_read_status status =
        km_decompress(codec, fuzz_fence(packed.data, packed.size), packed.size, limit, output);
    assert((*output)->length >= earlier);
    assert((*output)->length - earlier <= (status == KM_READ_OK ? limit : 0));
    for (uint32_t i = 0; i < earlier; i++) assert((*output)->data[i] == EARLIER_BYTE);
    return status;
}

static void round_trip(int codec, int level, fuzz_input plain) {
    km_buffer *packed = km_compress(codec, level, plain.data, plain.size), *output = NULL;
    fuzz_input bytes = {packed->data, packed->length};
    assert(decompress(codec, bytes, plain.size - 1, 0, &output) == KM_READ_TOO_LARGE);
    km_buffer_release(output);
    assert(decompress(codec, bytes, plain.size, 0, &output) == KM_READ_OK);
    assert(output->length == plain.size && memcmp(output->data, plain.data, plain.size) == 0);
    km_buffer_release(output);
    km_buffer_release(packed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_input input = {data, size};
    int codec = KM_CODEC_GZIP + fuzz_take(&input) % CODECS;
    size_t limit = (size_t)1 << fuzz_take(&input) % 21;
    uint8_t earlier = fuzz_take(&input);
    km_buffer *output = NULL;
    decompress(codec, input, limit, earlier, &output);
    km_buffer_release(output);
    if (input.size) round_trip(codec, 1 + earlier % LEVELS, input);
    return 0;
}
