#ifndef KM_SECURITY_API_H
#define KM_SECURITY_API_H

#include "base/api.h"

#endif
