#ifndef KM_RECORDS_WRITER_API_H
#define KM_RECORDS_WRITER_API_H

#include "base/api.h"

#endif
