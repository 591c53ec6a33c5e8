/* Why a stream ended, in words that can follow a broker's address. */
#ifndef KM_SELECTOR_FAILURE_H
#define KM_SELECTOR_FAILURE_H

#include "selector/api.h"

typedef struct km_failure {
    km_failure_kind kind;
    char message[512];
} km_failure;

/* Fills in `failure` and returns it. */
__attribute__((format(printf, 3, 4))) km_failure *km_fail(km_failure *failure, km_failure_kind kind,
                                                          const char *format, ...);

#endif
