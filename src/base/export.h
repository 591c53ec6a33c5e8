/* What an exported header needs, in a form that both the compiler and LuaJIT's FFI accept. */
#ifndef KM_BASE_EXPORT_H
#define KM_BASE_EXPORT_H

#ifdef KM_FFI
#define KM_API
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#define KM_API __attribute__((visibility("default")))
#endif

#endif
