/* Whole JSON documents, through json-c: schemas, and a registry's requests and replies. Every function takes
 * a NULL node, or one of the wrong type, as having nothing. */
#ifndef AVRO_DOCUMENT_H
#define AVRO_DOCUMENT_H

#include <json-c/json.h>

#include "base/error.h"
#include "base/span.h"

/* Release it with json_object_put. JSON's null is a NULL node. */
MUST_USE bool document_parse(json_object **out, struct span text, struct error *error);

/* Compact and NUL-terminated. Lasts as long as the node. */
struct span document_write(json_object *node);

json_object *document_member(json_object *node, const char *key);

/* The string under the key or, with no key, the node's own. NULL if it is no string. */
const char *document_text(json_object *node, const char *key);
int64_t document_integer(json_object *node, const char *key, int64_t otherwise);

/* The length of an array. */
size_t document_count(json_object *node);

#endif
