/* Writing record batches. Key and value bytes are always copied; a length of -1 means null.
 * A function that returns an int gives 0, or -1 when memory has run out. */
#ifndef KM_RECORDS_WRITER_API_H
#define KM_RECORDS_WRITER_API_H

#include "base/api.h"

/* Whole milliseconds since 1970, as a record's timestamp counts them. */
KM_API double km_wall_clock_ms(void);

/* One record's headers, already encoded. All zeros is a valid, empty list. */
typedef struct km_headers {
    uint8_t *bytes;
    size_t length;
    size_t capacity;
    int32_t count;
} km_headers;

KM_API void km_headers_clear(km_headers *headers);
KM_API void km_headers_add(km_headers *headers, const char *key, int32_t key_length,
                           const char *value, int32_t value_length);

/* One batch. All zeros is a valid, empty one. */
typedef struct km_writer {
    km_buffer *chain; /* the header, then the records */
    km_buffer *tail;
    uint32_t size;       /* of the chain's contents */
    uint32_t plain_size; /* what the size would be without compression */
    uint32_t memory;     /* the chain's capacity */
    int32_t count;
    int32_t codec; /* that the records are in now */
    int64_t base_timestamp;
    int64_t max_timestamp;
} km_writer;

/* Also fails if the batch would pass 1 GiB. `headers` may be NULL. */
KM_API int km_writer_add(km_writer *writer, const char *key, int32_t key_length, const char *value,
                         int32_t value_length, const km_headers *headers, int64_t timestamp);

/* No record may be added afterwards. Levels are on Kafka's scale for the codec. Does nothing to a
 * batch that is compressed already, or if it fails. */
KM_API int km_writer_compress(km_writer *writer, int codec, int level);

/* Fills in the header and the checksum. It may be done again, and touches the header alone. */
KM_API void km_writer_stamp(km_writer *writer, int64_t base_offset, int64_t producer_id, int epoch,
                            int32_t sequence, bool transactional);

/* Copies the batch's `size` bytes. */
KM_API void km_writer_copy(const km_writer *writer, uint8_t *to);

/* Releases the chain and leaves an empty batch. */
KM_API void km_writer_clear(km_writer *writer);

/* A record to be written. Everything is borrowed. */
typedef struct km_new_record {
    const char *key;
    const char *value;
    int32_t key_length;
    int32_t value_length;
    const uint8_t *headers;
    size_t headers_length;
    int32_t header_count;
    int64_t timestamp;
} km_new_record;

/* Reads back a batch that we wrote, so that its records can move to others. It checks nothing. */
typedef struct km_replay {
    km_buffer *buffer; /* the caller releases it */
    const uint8_t *next;
    int64_t base_timestamp;
    km_new_record record;
} km_replay;

/* Sets `record`. It may be called once for each record. */
KM_API void km_replay_next(km_replay *replay);

#endif
