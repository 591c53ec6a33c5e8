#ifndef KM_RECORDS_READER_API_H
#define KM_RECORDS_READER_API_H

#include "base/api.h"

#endif
