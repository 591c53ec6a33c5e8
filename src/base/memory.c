#include "base/memory.h"

#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SMALLEST_CLASS = 6, CLASSES = 32, POOL_BYTES = 32 << 20 };

/* Fresh pages cost more in faults than filling them does, so released buffers are kept. */
static _Thread_local struct {
    km_buffer *free[CLASSES];
    size_t bytes;
} pool;

static void *or_abort(void *memory) {
    if (memory) return memory;
    (void)fputs("kafmoon: out of memory\n", stderr);
    abort();
}

void *km_allocate(size_t size) {
    return or_abort(calloc(1, size));
}

void *km_reallocate(void *memory, size_t size) {
    return or_abort(realloc(memory, size));
}

char *km_copy_string(const char *text) {
    return or_abort(strdup(text));
}

static int size_class(size_t capacity) {
    return capacity <= 1U << SMALLEST_CLASS ? SMALLEST_CLASS : 64 - __builtin_clzll(capacity - 1);
}

km_buffer *km_buffer_reuse(size_t capacity) {
    int class = size_class(capacity);
    km_buffer *buffer = class < CLASSES ? pool.free[class] : NULL;
    if (!buffer) return NULL;
    pool.free[class] = buffer->next;
    pool.bytes -= buffer->capacity;
    ASAN_UNPOISON_MEMORY_REGION(buffer->data, buffer->capacity);
    buffer->next = NULL;
    buffer->references = 1;
    buffer->length = 0;
    return buffer;
}

km_buffer *km_buffer_new(size_t capacity) {
    km_buffer *buffer = km_buffer_reuse(capacity);
    int class = size_class(capacity);
    if (buffer || class >= CLASSES) return buffer;
    buffer = malloc(sizeof *buffer + ((size_t)1 << class));
    if (buffer) *buffer = (km_buffer){.references = 1, .capacity = 1U << class};
    return buffer;
}

km_buffer *km_buffer_grow(km_buffer *buffer, size_t capacity) {
    km_buffer *larger = km_buffer_new(capacity);
    if (!larger) return NULL;
    memcpy(larger->data, buffer->data, buffer->length);
    larger->length = buffer->length;
    km_buffer_release(buffer);
    return larger;
}

km_buffer *km_buffer_retain(km_buffer *buffer) {
    buffer->references++;
    return buffer;
}

void km_buffer_release(km_buffer *buffer) {
    if (!buffer || --buffer->references > 0) return;
    if (pool.bytes + buffer->capacity > POOL_BYTES) {
        free(buffer);
        return;
    }
    int class = size_class(buffer->capacity);
    ASAN_POISON_MEMORY_REGION(buffer->data, buffer->capacity);
    buffer->next = pool.free[class];
    pool.free[class] = buffer;
    pool.bytes += buffer->capacity;
}
