/* The library carries its own FFI declarations, so the two can never disagree. */
#include "base/api.h"

const char *km_declarations(void) {
    static const char text[] = {
#include "declarations.inc"
        0};
    return text;
}
