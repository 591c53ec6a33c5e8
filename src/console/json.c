/* cjson neither reads bytes in place nor notices when they are not UTF-8. */
#include "console/api.h"

#include <string.h>

/* The length of the well-formed sequence that starts with a byte above 127, or 0. */
static int sequence_length(const uint8_t *at, const uint8_t *end) {
    uint8_t lead = *at;
    int length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc2 || lead > 0xf4 || end - at < length) return 0;
    uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (at[1] < low || at[1] > high) return 0;
    for (int i = 2; i < length; i++)
        if ((at[i] & 0xc0) != 0x80) return 0;
    return length;
}

static char *put_escape(char *to, uint8_t code) {
    static const char short_forms[256] = {
        ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    *to++ = '\\';
    if (short_forms[code]) {
        *to = short_forms[code];
        return to + 1;
    }
    static const char digits[] = "0123456789abcdef";
    return mempcpy(to, (char[]){'u', '0', '0', digits[code >> 4], digits[code & 15]}, 5);
}

int64_t km_json_string(const char *bytes, int64_t length, char *into) {
    const uint8_t *at = (const uint8_t *)bytes, *end = at + length;
    char *to = into;
    *to++ = '"';
    while (at < end) {
        uint8_t byte = *at;
        if (byte >= ' ' && byte < 0x7f) {
            *to = '\\'; /* overwritten unless needed, as a branch on quotes is hard to predict */
            to += (byte == '"') | (byte == '\\');
            *to++ = (char)*at++;
        } else if (byte < 0x80) {
            to = put_escape(to, *at++);
        } else {
            int size = sequence_length(at, end);
            if (!size) return -1;
            bool control = byte == 0xc2 && at[1] < 0xa0;
            to = control ? put_escape(to, at[1]) : mempcpy(to, at, size);
            at += size;
        }
    }
    *to++ = '"';
    return to - into;
}
