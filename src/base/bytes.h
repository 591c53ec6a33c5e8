/* Big-endian integers, as Kafka's protocol stores them. */
#ifndef KM_BASE_BYTES_H
#define KM_BASE_BYTES_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define KM_DEFINE_BIG_ENDIAN(bits)                                                                 \
    static inline int##bits##_t km_load##bits(const uint8_t *from) {                               \
        uint##bits##_t value;                                                                      \
        memcpy(&value, from, sizeof value);                                                        \
        return (int##bits##_t)be##bits##toh(value);                                                \
    }                                                                                              \
    static inline void km_store##bits(uint8_t *to, int##bits##_t value) {                          \
        uint##bits##_t swapped = htobe##bits((uint##bits##_t)value);                               \
        memcpy(to, &swapped, sizeof swapped);                                                      \
    }

KM_DEFINE_BIG_ENDIAN(16)
KM_DEFINE_BIG_ENDIAN(32)
KM_DEFINE_BIG_ENDIAN(64)

#endif
