#include "avro/tag.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

struct tag tag_of_id(uint32_t id)
{
    return (struct tag){TAG_ID_BYTES, {0, (char)(id >> 24), (char)(id >> 16), (char)(id >> 8), (char)id}};
}

uint32_t tag_id(const struct tag *tag)
{
    uint32_t id = 0;
    for (size_t i = 1; i < TAG_ID_BYTES; i++) {
        id = id << 8 | (unsigned char)tag->bytes[i];
    }
    return id;
}

static bool dash_precedes(size_t byte)
{
    return byte == 5 || byte == 7 || byte == 9 || byte == 11;
}

void tag_write(const struct tag *tag, char text[TAG_TEXT_SIZE])
{
    if (tag->length == TAG_ID_BYTES) {
        (void)snprintf(text, TAG_TEXT_SIZE, "%" PRIu32, tag_id(tag));
        return;
    }
    for (size_t i = 1; i < TAG_GUID_BYTES; i++) {
        if (dash_precedes(i)) {
            *text++ = '-';
        }
        *text++ = "0123456789abcdef"[(unsigned char)tag->bytes[i] >> 4];
        *text++ = "0123456789abcdef"[tag->bytes[i] & 0xf];
    }
    *text = '\0';
}

bool tag_parse(struct span text, struct tag *tag)
{
    int64_t id = 0;
    if (span_to_integer(text, &id)) {
        *tag = tag_of_id((uint32_t)id);
        return id >= 0 && id <= UINT32_MAX;
    }
    *tag = (struct tag){TAG_GUID_BYTES, {1}};
    const char *at = text.data;
    bool ok = text.length == TAG_TEXT_SIZE - 1;
    for (size_t i = 1; ok && i < TAG_GUID_BYTES; i++) {
        ok = !dash_precedes(i) || *at++ == '-';
        for (int half = 0; ok && half < 2; half++) {
            int digit = tolower((unsigned char)*at++);
            ok = isxdigit(digit);
            tag->bytes[i] =
                (char)((unsigned char)tag->bytes[i] << 4 | (digit <= '9' ? digit - '0' : digit - 'a' + 10));
        }
    }
    return ok;
}
