/* One stream of events, as `events` or one of `inputs` describes it: how its records are written, their
 * fields, and which of them count. Immutable once read; it lives in the reader's arena. */
#ifndef SPEC_INPUT_H
#define SPEC_INPUT_H

#include "base/timestamp.h"
#include "spec/wire.h"

enum {
    INPUTS_MAX = 16,
    FIELDS_MAX = 256,
    FIELD_NONE = -1
};

enum field_type {
    FIELD_STRING,
    FIELD_INTEGER,
    FIELD_DECIMAL,
    FIELD_BOOLEAN,
    FIELD_TIMESTAMP,
    FIELD_ANY
};

/* The types that a contract may declare, then NULL. */
extern const char *const field_type_names[];

/* A value written in a contract. */
struct literal {
    struct span text;      /* null for YAML's null */
    struct decimal number; /* null unless the text is a number, or a time in a timestamp field */
    bool quoted;
};

struct literal_list {
    struct literal *items;
    size_t count;
};

/* A hint that a field's values are those of another, in recent events. */
struct reference {
    const struct node *node; /* INPUT.FIELD; NULL if there is no such hint */
    size_t input;
    int field;
    int64_t within_ms; /* how long after its partner an event may be dated; 0 for no limit */
};

/* Every path that the contract mentions of it, declared or not. Everything else refers to one by its index.
 */
struct field {
    const char *path;
    enum field_type type;
    bool declared;
    const char *list_path;     /* of the outermost list that holds it, if its path has []; else NULL */
    struct time_format format; /* of a timestamp */
    int lookup;                /* the index of the lookup that supplies it, or -1 */
    /* Hints for the generator. */
    struct literal_list values;
    int64_t distinct;
    struct reference refers;
    bool is_uuid;
    struct decimal least, most; /* null if not given */
    int64_t places;             /* the most digits after the point; -1 if not given */
    bool is_nullable;
    bool is_plain; /* always written as ordinary generated values are */
};

struct field_list {
    int *items;
    size_t count;
};

struct condition {
    int field;
    struct literal_list any_of; /* no restriction if empty */
    struct literal_list none_of;
    struct literal least, most; /* inclusive */
    bool tests_existence;
    bool exists;
};

/* All must hold. */
struct filter {
    struct condition *items;
    size_t count;
};

enum keep {
    KEEP_FIRST,
    KEEP_LAST,
    KEEP_HIGHEST
};

struct dedup {
    struct field_list by; /* empty if duplicates count */
    enum keep keep;
    int rank;          /* the field of KEEP_HIGHEST */
    int64_t within_ms; /* 0 for no limit */
};

struct lookup {
    const char *file;
    struct span content;
    const char *encoding;     /* NULL for UTF-8 */
    int on;                   /* the event's field */
    const char *key;          /* the file's column */
    struct field_list fields; /* columns that become fields of the event */
};

enum on_malformed {
    MALFORMED_SKIP,
    MALFORMED_DEAD_LETTER
};

enum change_format {
    CHANGES_NONE,
    CHANGES_DEBEZIUM,
    CHANGES_MAXWELL,
    CHANGES_CANAL,
    CHANGES_UPSERT
};

extern const char *const change_format_names[];

struct input {
    const char *name;
    size_t index;          /* among the contract's; a record's `input` */
    const char *yaml_path; /* for messages: "events" or "inputs.NAME" */
    bool is_one_of_several;
    const char *prefix; /* before the name of a partition or a place: "NAME/" among several inputs, else "" */
    struct field *fields;
    size_t field_count;
    struct wire wire;
    const char *registry;       /* may be NULL, as may the subject */
    const char *subject;        /* whose latest schema generated events take, if there is no `avsc` */
    int id, time, key, schema;  /* fields; all but the time may be FIELD_NONE */
    const struct node *example; /* the shape of generated events; may be NULL */
    struct literal_list accepted_schemas;
    enum change_format changes;
    struct text_list tables; /* whose changes count; empty if there must be only one */
    struct dedup dedup;      /* of a change stream: it keeps the last, by the row's key */
    struct filter where;
    enum on_malformed on_malformed;
    struct lookup *lookups;
    size_t lookup_count;
    bool uses_kafka_time; /* some window is cut by the Kafka timestamp */
};

extern const struct key input_keys[];

/* Metrics add the fields that they mention to it afterwards. */
MUST_USE bool input_read(struct input *input, const char *name, size_t index, const struct node *node,
                         const struct key *key, struct reader *reader);

static inline bool field_is_numeric(const struct field *field)
{
    return field->type == FIELD_INTEGER || field->type == FIELD_DECIMAL;
}

#endif
