#include "selector/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

km_failure *km_fail(km_failure *failure, km_failure_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    failure->kind = kind;
    (void)vsnprintf(failure->message, sizeof failure->message, format, arguments);
    va_end(arguments);
    return failure;
}

const char *km_system_error(int code) {
    return strerror(code);
}
