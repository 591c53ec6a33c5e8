/* Allocation, and the pool behind km_buffer. */
#ifndef KM_BASE_MEMORY_H
#define KM_BASE_MEMORY_H

#include "base/api.h"

#define KM_CONTAINER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* For small bookkeeping, whose failure nothing could recover from: these abort with a message. */
void *km_allocate(size_t size); /* zeroed */
void *km_reallocate(void *memory, size_t size);
char *km_copy_string(const char *text);

/* An empty buffer with one reference and room for at least `capacity` bytes, or NULL when memory
 * has run out. Capacities are powers of two, from 64 bytes to 2 GiB. */
km_buffer *km_buffer_new(size_t capacity);

/* Like km_buffer_new, but only if the pool holds one: it never takes memory from the system. */
km_buffer *km_buffer_reuse(size_t capacity);

/* Moves an unshared buffer's bytes into a larger one. On NULL the old one is still the caller's. */
km_buffer *km_buffer_grow(km_buffer *buffer, size_t capacity);

#endif
