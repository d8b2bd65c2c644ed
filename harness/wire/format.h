/* The wire formats that have a schema, and what each must be able to do.
 *
 * JSON has no row, and a NULL format stands for it. It is what all formats share: plain files hold it, events
 * are generated in it, and each format converts from it and to it. Framing and the schema registry are shared
 * too, so the functions here see only a body: a key or a value without its schema ID.
 *
 * Schemas and YAML files are read through this header, so it includes nothing above `schemas`. */
#ifndef WIRE_FORMAT_H
#define WIRE_FORMAT_H

#include "base/buffer.h"
#include "schemas/schema.h"

/* ROW(its name in YAML, its name in messages, the YAML key of a schema file). The YAML keys, their choices
 * and their help are made from these rows. wire/NAME/format.c defines wire_format_NAME. */
#define WIRE_FORMATS(ROW) ROW(avro, "Avro", "avsc") ROW(protobuf, "Protobuf", "proto")

/* For a list of choices. */
#define WIRE_FORMAT_NAME(name, title, schema_key) #name,

struct field;           /* spec/input.h */
struct field_column;    /* wire/field_column.h */
struct field_slot;      /* wire/field_slot.h */
struct redaction_hooks; /* wire/redaction_hooks.h */
struct value;           /* wire/value.h */
struct value_writer;    /* wire/value_writer.h */

/* How a newer producer changes a record's schema. */
struct evolution {
    /* A JSON object of fields to add. Each value gives its field's type, and is its default. */
    struct span additions;
    /* A field's new name; null to leave it out. */
    struct span (*rename)(void *context, struct span name);
    void *context;
};

/* A field of a record type. */
struct schema_field {
    const char *name;
    const void *type;
    enum {
        SCHEMA_FIELD_RECORD,
        SCHEMA_FIELD_STRING,
        SCHEMA_FIELD_LONG, /* 64 bits, and not declared as a time */
        SCHEMA_FIELD_OTHER
    } kind;
};

/* The fields that are wanted from the records of one writer. */
struct reading_request {
    const struct schema *writer;
    const struct schema *reader; /* the contract's own; may be NULL */
    struct field_slot *slots;
    size_t slot_count;
    bool folds_case;
};

enum message_choice {
    MESSAGE_FOUND,
    MESSAGE_INDEXES_DAMAGED,
    MESSAGE_UNKNOWN,
    MESSAGE_AMBIGUOUS, /* serializers differ on which message the indexes name */
};

enum body_damage {
    BODY_CUT_IN_A_FIELD,
    BODY_WITH_BAD_UTF8,
    BODY_WITH_BAD_WIRE_TYPE,
};

/* A function that returns `const char *` returns NULL, or what is wrong. Only those that say so may be NULL.
 */
struct wire_format {
    const char *name, *title, *schema_key; /* as in its row */
    const char *file_ending;               /* of a file that holds a schema's `text` */
    const char *registry_type;             /* a registry's `schemaType` */
    const char *registry_query;            /* asks a registry for the form that we read best; may be NULL */
    const char *unreadable_prefix;         /* no valid body begins with these bytes */
    /* Each field of a body is tagged with its number, and defaults are left out. So the reader's own schema
     * reads what any version of it wrote, and a body never begins as a schema ID does. */
    bool has_tags;

    /* Replaces the content of a user's schema file with what parse_schema takes, and needs no other file. May
     * be NULL. */
    bool (*compile_file)(struct buffer *content, const char *path, struct error *error);
    bool (*parse_schema)(struct schema **out, const struct schema_source *source, struct error *error);
    /* Gives the names of enum values in a text, if that is a schema or a part of one. */
    void (*visit_symbols)(struct span text, void (*visit)(void *context, struct span symbol), void *context);
    /* Takes a record's message indexes off `rest`, and changes the schema to that of the message that they
     * name. `wanted`, a message's name or NULL, settles a doubt. NULL for a format whose records have no
     * indexes. */
    enum message_choice (*choose_message)(const struct schema **schema, const char *wanted,
                                          struct span *rest);
    /* Whether the same bytes mean the same under both, whatever their comments and defaults. */
    bool (*same_schema)(const struct schema *a, const struct schema *b);
    bool (*evolve_schema)(struct schema **out, const struct schema *old, const struct evolution *evolution,
                          struct error *error);
    /* False past the last field, or if the type is no record. */
    bool (*field_at)(const void *type, size_t index, struct schema_field *out);
    /* Gives a field the generator's hints that the type at its path allows. Fails if it cannot hold the
     * field. */
    bool (*hint_field)(struct field *field, const struct schema *schema, struct span path,
                       struct arena *arena, struct error *error);

    /* Prepares to read, once for each writer's schema. The plan lives in the arena. NULL if it cannot; the
     * error then goes on from "its schema". */
    const void *(*plan_reading)(const struct reading_request *request, struct arena *arena,
                                struct error *error);
    /* Validates a whole body, and fills the plan's slots, which may then point into `scratch`. It runs for
     * each record, and does not allocate. */
    const char *(*read_fields)(const void *plan, struct span body, struct arena *scratch);
    /* As field_reader_read_row, with a column for each of the plan's slots. May be NULL, and is if the format
     * has message indexes. */
    bool (*read_row)(const void *plan, struct span body, const struct field_slot *slots,
                     struct field_column *columns, size_t row);
    /* Appends the whole body as JSON. */
    const char *(*to_json)(struct buffer *out, const struct schema *schema, struct span body);
    /* Whether Flink may write local time in this type, though it should hold UTC. May be NULL. */
    bool (*may_hold_local_time)(const void *type);

    /* Appends a body for the value, which stands at this path of the event. On failure nothing is appended,
     * and the writer has the problem. */
    bool (*write)(struct value_writer *writer, struct buffer *out, const struct schema *schema,
                  struct span path, const struct value *value);
    /* Appends what a newer producer would write for this body. A new field takes its value from `additions`,
     * an object, or is made up. NULL for a format where that can be done through JSON, by the fields' names.
     */
    bool (*write_newer)(struct value_writer *writer, struct buffer *out, const struct schema *newer,
                        const struct schema *older, struct span body, const struct value *additions);
    /* Appends a valid body with this damage. False if it has no room for it. NULL for a format with no tags.
     */
    bool (*damage)(struct buffer *out, const struct schema *schema, struct span body,
                   enum body_damage damage);
    /* Appends `bytes`, a framed or bare value from which the slot was just filled, with that field changed,
     * or removed (VALUE_ABSENT). False if its type cannot hold the replacement. */
    bool (*replace_field)(struct buffer *out, struct span bytes, const struct field_slot *slot,
                          const struct value *replacement);
    /* Appends a redacted body of the same schema. False, with nothing added, if the body is not valid. */
    bool (*redact)(struct buffer *out, const struct schema *schema, struct span body,
                   const struct redaction_hooks *hooks);

    /* Where a registry's serializer writes a body differently from a file, these convert it. May be NULL. */
    struct span (*body_from_registry)(const struct schema *schema, struct span body, struct buffer *scratch);
    struct span (*body_for_registry)(const struct schema *schema, struct span body);
};

#define WIRE_FORMAT_DECLARE(name, title, schema_key) extern const struct wire_format wire_format_##name;
WIRE_FORMATS(WIRE_FORMAT_DECLARE)

/* Ends with NULL. */
extern const struct wire_format *const wire_formats[];

/* By its name in YAML, or the key of its schema file. NULL if there is none. */
const struct wire_format *wire_format_find(struct span name);

/* By a registry's `schemaType`, where NULL means the first format. NULL if we do not read that type. */
const struct wire_format *wire_format_of_registry_type(const char *type);

#endif
