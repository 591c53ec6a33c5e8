#ifndef KM_NETWORK_API_H
#define KM_NETWORK_API_H

#include "base/api.h"

#endif
