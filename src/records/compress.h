#ifndef KM_RECORDS_COMPRESS_H
#define KM_RECORDS_COMPRESS_H

#include "base/api.h"

/* A new buffer with the bytes in a km_codec other than none, or NULL when memory has run out. */
km_buffer *km_compress(int codec, int level, const uint8_t *bytes, size_t length);

#endif
