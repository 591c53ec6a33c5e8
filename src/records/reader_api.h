/* Reads record batches from any bytes: verifies, decompresses and indexes them, a segment at a
 * time, so that a script meets each record while it is still in the cache. */
#ifndef KM_RECORDS_READER_API_H
#define KM_RECORDS_READER_API_H

#include "base/api.h"

/* Where a record's parts lie in its segment's data. A length of -1 is null. */
typedef struct km_record {
    double offset;
    int64_t timestamp_ms;
    uint32_t key_at;
    int32_t key_length;
    uint32_t value_at;
    int32_t value_length;
} km_record;

/* The records of neighbouring batches that share a leader epoch and a kind of timestamp. */
typedef struct km_segment {
    km_buffer *storage; /* holds this struct */
    km_buffer *bytes;   /* a reference to what `data` points into, or NULL if that is borrowed */
    const uint8_t *data;
    uint32_t size;       /* the bytes of its batches, decompressed */
    uint32_t own_memory; /* what it keeps allocated beside the reader's input */
    int32_t count;       /* 0 if the batches held nothing to deliver */
    int32_t leader_epoch;
    bool log_append_time;
    km_record records[];
} km_segment;

typedef struct km_aborted_transaction {
    int64_t producer_id;
    int64_t first_offset;
    bool ended; /* its marker has been read */
} km_aborted_transaction;

enum km_read_status {
    KM_READ_OK,
    KM_READ_END, /* no whole batch is left */
    KM_READ_CORRUPT,
    KM_READ_TOO_LARGE,
    KM_READ_UNSUPPORTED,
    KM_READ_NO_MEMORY,
};

/* The caller zeroes it, sets the first group of fields and calls km_reader_start. It borrows
 * everything and needs no freeing. */
typedef struct km_reader {
    km_buffer *buffer; /* holds the input, for segments to retain; NULL if it outlives them */
    const uint8_t *input;
    uint32_t length;                 /* below 2^31 */
    uint32_t max_decompressed_bytes; /* of one batch; at most 2^30 */
    double from_offset;              /* earlier records are left out; -1 also allows any order */
    double until_offset;             /* this record and later ones are left out; may be infinite */
    km_aborted_transaction *aborted; /* whose records are left out; the reader reorders them */
    uint32_t aborted_count;

    uint32_t read;      /* the bytes that segments have covered */
    double next_offset; /* follows the last batch covered */

    const char *problem;  /* after a failure: static text that says what is wrong with the batch */
    double failed_offset; /* its first offset, as its header claims; -1 if that is unusable */
    double failed_next_offset;
} km_reader;

/* What the batch headers say, before any checksum is verified. */
typedef struct km_extent {
    double next_offset;   /* after the last whole batch; -1 if there is none */
    int32_t leader_epoch; /* of that batch */
    bool damaged;         /* reading will fail after it */
} km_extent;

KM_API void km_reader_start(km_reader *reader, km_extent *extent);

/* On KM_READ_OK the caller owns *segment. A failure repeats: the reader never passes a bad batch,
 * and gives out none of its records. */
KM_API int km_reader_next(km_reader *reader, km_segment **segment);

KM_API void km_segment_free(km_segment *segment);

/* A place among a record's headers. A value_length of -1 is null. */
typedef struct km_header {
    const uint8_t *key;
    const uint8_t *value;
    int32_t key_length;
    int32_t value_length;
    const uint8_t *next;
} km_header;

/* Returns how many headers the record has, and places `header` before the first. */
KM_API int32_t km_headers_start(const km_segment *segment, int32_t index, km_header *header);

/* May be called that many times. */
KM_API void km_headers_next(km_header *header);

/* Finds the last header with that key. Returns 0 if there is none. */
KM_API int km_headers_find(const km_segment *segment, int32_t index, const char *key,
                           size_t key_length, km_header *found);

#endif
