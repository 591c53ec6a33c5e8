/* Everything that the C core exports, one header a layer.
 *
 * The build runs this file through the preprocessor with KM_FFI defined and hands the result to
 * LuaJIT's FFI. So these headers include only base/export.h and each other, and state constants as
 * enums. A function gives a yes or no as an int: LuaJIT can crash if a trace reaches its size limit
 * just as it records a call that returns bool. */
#ifndef KAFMOON_H
#define KAFMOON_H

#include "accumulator/api.h"
#include "base/api.h"
#include "base/tick.h"
#include "console/api.h"
#include "network/api.h"
#include "records/reader_api.h"
#include "records/writer_api.h"
#include "security/api.h"
#include "selector/api.h"
#include "selector/nginx_api.h"

#endif
