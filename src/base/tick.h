/* A clock that is cheap enough to read for every record. */
#ifndef KM_BASE_TICK_H
#define KM_BASE_TICK_H

#include "base/export.h"

/* Changes every few milliseconds. Only whether it has changed means anything. */
KM_API int32_t km_tick(void);

#endif
