/* The loopback registry apart from HTTP: its schemas and subjects, and the part of Confluent's REST API that
 * serialisers use. An ID is made from its schema, so the same records get the same bytes in every run. */
#ifndef AVRO_ARCHIVE_H
#define AVRO_ARCHIVE_H

#include "avro/document.h"

enum {
    ARCHIVE_SEGMENTS_MAX = 6
};

struct archive_request {
    const char *method;
    const char *segments[ARCHIVE_SEGMENTS_MAX]; /* of the path, unescaped */
    size_t count;
    struct span body;
};

struct archive_reply {
    unsigned status;
    json_object *body; /* the caller's to release */
};

struct archive;

struct archive *archive_new(void);
void archive_free(struct archive *archive);
struct archive_reply archive_answer(struct archive *archive, const struct archive_request *request);

#endif
