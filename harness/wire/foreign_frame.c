#include "wire/foreign_frame.h"

enum {
    GLUE_BYTES = 18,
    GLUE_VERSION = 3,
    GLUE_UNCOMPRESSED = 0,
    GLUE_ZLIB = 5,
    APICURIO_BYTES = 9
};

#define APICURIO_ADVICE                                                                                      \
    "have the serializer write Confluent's framing (apicurio.registry.headers.enabled=false, a 4-byte ID "   \
    "handler "                                                                                               \
    "and use-id=contentId), and give Apicurio's ccompat URL as `registry`"

/* A version, a kind of compression and a UUID. */
static bool has_glue_prefix(struct span bytes)
{
    return bytes.length >= GLUE_BYTES && bytes.data[0] == GLUE_VERSION &&
           (bytes.data[1] == GLUE_UNCOMPRESSED || bytes.data[1] == GLUE_ZLIB);
}

/* A zero and a small ID in eight bytes. In Confluent's framing that would be the ID 0, which no schema has.
 */
static bool has_apicurio_prefix(struct span bytes)
{
    static const char zeros[6];
    return bytes.length >= APICURIO_BYTES && memcmp(bytes.data, zeros, sizeof zeros) == 0 &&
           (bytes.data[6] | bytes.data[7] | bytes.data[8]) != 0;
}

static const char *find_apicurio_header(const struct record *record, enum record_part part)
{
    static const char *const names[][PART_COUNT] = {
        {"apicurio.key.globalId", "apicurio.value.globalId"},
        {"apicurio.key.contentId", "apicurio.value.contentId"},
        {"apicurio.key.contentHash", "apicurio.value.contentHash"},
        {"apicurio.key.artifactId", "apicurio.value.artifactId"},
    };
    for (size_t i = 0; record->headers.length > 0 && i < COUNT_OF(names); i++) {
        if (record_header(record, span_of(names[i][part])).data != NULL) {
            return names[i][part];
        }
    }
    return NULL;
}

bool foreign_frame_check(const struct record *record, enum record_part part, struct error *error)
{
    struct span bytes = record_part(record, part);
    const char *it = part == PART_KEY ? "its key" : "it";
    if (has_glue_prefix(bytes)) {
        return error_set(
            error,
            "%s is framed for the AWS Glue Schema Registry, which is not supported; export the records "
            "decoded, as JSON or an Avro container file",
            it);
    }
    if (has_apicurio_prefix(bytes)) {
        return error_set(
            error, "%s begins with Apicurio's 8-byte schema ID, which is not supported; " APICURIO_ADVICE,
            it);
    }
    /* JSON is read whatever its headers say, so JSON that is broken is just malformed. */
    const char *header = bytes.length > 0 && bytes.data[0] != '{' ? find_apicurio_header(record, part) : NULL;
    return header == NULL ||
           error_set(
               error,
               "%s names its schema in Apicurio's header %s, which is not supported; if all records have one "
               "schema, give its file with `framing: none`, or else " APICURIO_ADVICE,
               it, header);
}
