#ifndef KM_SELECTOR_API_H
#define KM_SELECTOR_API_H

#include "base/api.h"

#endif
