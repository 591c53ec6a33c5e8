/* Cuts a stream of bytes into frames, each of which follows its 32-bit length. It does no I/O. */
#ifndef KM_SELECTOR_FRAMER_H
#define KM_SELECTOR_FRAMER_H

#include "selector/failure.h"

typedef struct km_framer {
    uint32_t limit; /* the largest frame allowed */
    uint8_t prefix[4];
    uint32_t prefix_length;
    uint32_t size;    /* of the frame being read */
    km_buffer *frame; /* grows with the bytes that arrive, not with what the length claims */
    bool started;     /* whether a frame has come */
} km_framer;

/* Takes bytes up to the end of the next frame. Returns how many, or -1 with `failure` filled in. */
ptrdiff_t km_framer_feed(km_framer *framer, const uint8_t *bytes, size_t length,
                         km_failure *failure);

/* Returns how many bytes may be read straight to the end of `framer->frame`, whose length the
 * caller then raises: 0 between frames, or -1 with `failure` filled in. */
ptrdiff_t km_framer_room(km_framer *framer, km_failure *failure);

/* A complete frame, which becomes the caller's, or NULL. */
km_buffer *km_framer_take(km_framer *framer);

/* Whether a frame has begun and not ended. */
bool km_framer_midway(const km_framer *framer);
void km_framer_free(km_framer *framer);

#endif
