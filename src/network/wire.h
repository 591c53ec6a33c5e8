/* The parts of Kafka's protocol that C handles: headers, and asking for API versions. */
#ifndef KM_NETWORK_WIRE_H
#define KM_NETWORK_WIRE_H

#include "base/api.h"

enum {
    KM_API_VERSIONS_KEY = 18,
    KM_API_VERSIONS_NEWEST = 4,
    KM_API_VERSIONS_FLEXIBLE = 3,
    KM_UNSUPPORTED_VERSION = 35,
    KM_REQUEST_PREFIX_BYTES = 14, /* from the frame's length to the client id's */
    KM_API_VERSIONS_BODY_ROOM = 64
};

/* Where the body starts in a reply that has a correlation id, or -1 if the header is malformed. */
ptrdiff_t km_reply_body_offset(const km_buffer *reply, bool flexible);

/* Returns the length. */
size_t km_api_versions_body(uint8_t body[KM_API_VERSIONS_BODY_ROOM], int version,
                            const char *software_version);

/* The version to try after UNSUPPORTED_VERSION: the broker's highest if it lists one, else 0. */
int km_api_versions_fallback(const uint8_t *body, size_t length);

#endif
