/* What the libFuzzer targets share. Each takes its settings from the first bytes of its input. */
#ifndef KM_FUZZ_H
#define KM_FUZZ_H

#include "base/memory.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum { FUZZ_MAX_INPUT = 1 << 20 };

typedef struct fuzz_input {
    const uint8_t *data;
    size_t size;
} fuzz_input;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The next byte, or 0 at the end. */
static inline uint8_t fuzz_take(fuzz_input *input) {
    if (!input->size) return 0;
    input->size--;
    return *input->data++;
}

/* A copy that ends at an unreadable page, since ASan cannot see into the libraries or assembly.
 * Valid until the next call. */
static inline uint8_t *fuzz_fence(const uint8_t *data, size_t size) {
    static uint8_t *fence;
    if (!fence) {
        uint8_t *pages =
            mmap(NULL, 2 * (size_t)FUZZ_MAX_INPUT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        int failed = mprotect(pages, FUZZ_MAX_INPUT, PROT_READ | PROT_WRITE);
        assert(!failed);
        fence = pages + FUZZ_MAX_INPUT;
    }
    assert(size <= FUZZ_MAX_INPUT);
    return memcpy(fence - size, data, size);
}

#endif
