/* The loopback registry apart from HTTP: its schemas and subjects, and the part of Confluent's REST API that
 * serialisers use. An ID is made from its schema, so the same records get the same bytes in every run. */
#ifndef SCHEMAS_MOCK_STORE_H
#define SCHEMAS_MOCK_STORE_H

#include "base/json_tree.h"

enum {
    MOCK_STORE_SEGMENTS_MAX = 6
};

struct mock_store_request {
    const char *method;
    const char *segments[MOCK_STORE_SEGMENTS_MAX]; /* of the path, unescaped */
    size_t count;
    struct span body;
    const char *format; /* of the query; may be NULL */
};

struct mock_store_reply {
    unsigned status;
    json_object *body; /* the caller's to release */
};

struct mock_store;

struct mock_store *mock_store_new(void);
void mock_store_free(struct mock_store *store);
struct mock_store_reply mock_store_answer(struct mock_store *store, const struct mock_store_request *request);

#endif
