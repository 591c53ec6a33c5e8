#ifndef KM_ACCUMULATOR_API_H
#define KM_ACCUMULATOR_API_H

#include "base/api.h"

#endif
