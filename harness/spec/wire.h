/* How a topic's records are written: the `format`, `avsc` and `registry` keys of events and of results. */
#ifndef SPEC_WIRE_H
#define SPEC_WIRE_H

#include "spec/yaml_keys.h"
#include "wire/format.h"

/* How attachments name a schema's file, and the schemas of generated events where no `avsc` gives them.
 * The latter follow their input's prefix. */
#define WIRE_FILE_PREFIX "avsc:"
#define WIRE_KEY_MODEL "model:key"
#define WIRE_VALUE_MODEL "model:value"
#define WIRE_BARE_MODEL                                                                                      \
    "model:bare" /* attached where the events are bare, though `framing` does not say so */

/* Where we put the schema ID of a record that we write. A reader takes it from either place, unless there is
 * none.
 */
enum framing {
    FRAMING_PREFIX,
    FRAMING_HEADER,
    FRAMING_NONE
};

extern const char *const wire_format_names[];
extern const char *const framing_names[];

/* Of the key or of the value. */
struct encoding {
    const struct wire_format *format;   /* NULL for JSON, or a key in plain text */
    const struct cached_schema *schema; /* from a file; may be NULL */
    const struct cached_schema *model;  /* for generated events: that, a subject's latest, or NULL */
    const char *subject;                /* whose context its IDs belong to; NULL if that is not known */
    const char *message;                /* the full name of its Protobuf message; may be NULL */
};

struct wire {
    struct schema_cache *cache; /* the setup's one */
    struct encoding key, value;
    enum framing framing;
    bool states_framing; /* if not, a format with tags is read bare too */
    bool holds_events;
};

static inline bool wire_has_schemas(const struct wire *wire)
{
    return wire->key.format != NULL || wire->value.format != NULL;
}

/* For messages: the name of the value's format or, if that is JSON, of the key's. */
static inline const char *wire_title(const struct wire *wire)
{
    const struct wire_format *format = wire->value.format != NULL ? wire->value.format : wire->key.format;
    return format != NULL ? format->title : "JSON";
}

static inline bool wire_needs_registry(const struct wire *wire)
{
    return wire_has_schemas(wire) && wire->framing != FRAMING_NONE;
}

/* Rows of a key table. They must come before those of the schema files. */
#define WIRE_MESSAGE_KEYS(wire_offset)                                                                       \
    {"message", read_text, (wire_offset) + offsetof(struct wire, value.message),                             \
     "the full name of the Protobuf message"},                                                               \
        {"key_message", read_text, (wire_offset) + offsetof(struct wire, key.message),                       \
         "the same for a key"},

key_reader read_format;        /* const struct wire_format *; NULL if the choice names none */
key_reader read_schema_file;   /* struct encoding: a file, or a list of it and those that it refers to */
key_reader read_registry;      /* const char * */
key_reader read_schemas_by_id; /* struct encoding, for its format alone: they go in the schema cache */

/* The attachment `entry`. If there is none yet, it is the schema file at `path`, compiled if the format needs
 * that. */
MUST_USE bool wire_attach_file(struct attachments *attachments, const struct wire_format *format,
                               const char *entry, const char *path, struct span *content,
                               struct error *error);

/* The subject of a topic's "key" or "value", given the value's own; NULL if both names are. */
const char *wire_subject(const char *named, const char *topic, const char *part, struct arena *arena);

/* Sets the subject of both parts in that way. */
void wire_set_subjects(struct wire *wire, const char *named, const char *topic, struct arena *arena);

/* Gives each part with a schema that has no model the one that is attached or, failing that, the latest of
 * its subject, which it then attaches. With neither name, no registry is asked. */
MUST_USE bool wire_find_models(struct wire *wire, struct attachments *attachments, const char *prefix,
                               const char *subject, const char *topic, struct error *error);

/* Refuses keys that do not go together. */
MUST_USE bool wire_check(struct wire *wire, const struct node *node, struct error *error);

#endif
