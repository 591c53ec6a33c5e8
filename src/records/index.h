/* Finds the records inside one batch. */
#ifndef KM_RECORDS_INDEX_H
#define KM_RECORDS_INDEX_H

#include "records/reader_api.h"

/* Its length, attributes, two deltas, two null fields and a header count. */
enum { KM_SMALLEST_RECORD = 7 };

/* A batch's header, and where its records lie once they are decompressed. */
typedef struct km_batch_view {
    int64_t base_offset;
    int64_t next_offset;
    int64_t base_timestamp;
    int64_t max_timestamp;
    int64_t producer_id;
    int32_t leader_epoch;
    int32_t count;
    uint16_t attributes;
    size_t size; /* as stored, the header included */
    const uint8_t *records;
    size_t records_length;
} km_batch_view;

/* Checks every record, and fills `index`, which has room for all of them, with places counted from
 * `data`. Returns false if one is malformed. */
bool km_index_records(const km_batch_view *batch, const uint8_t *data, km_record *index);

#endif
