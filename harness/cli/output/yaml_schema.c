#include "cli/output/yaml_schema.h"

#include "spec/fields.h"
#include "spec/signal.h"
#include "spec/window.h"
#include "traffic/fault.h"
#include "traffic/script.h"
#include "wire/json/write.h"

/* How a key's value is made of the mapping that its `keys` describe. */
enum shape {
    SHAPE_PLAIN = 0,
    SHAPE_SHORT = 1,      /* or, in place of the mapping, the value of its first key */
    SHAPE_VALUES = 2,     /* or, in place of the mapping, a value or a list of values */
    SHAPE_LIST = 4,       /* a list of them */
    SHAPE_SINGLE = 8,     /* with SHAPE_LIST: or one alone */
    SHAPE_NAMED = 16,     /* one for each of some names, which are the user's unless there are choices */
    SHAPE_FAULTS = 32,    /* the mapping is one fault's name and options */
    SHAPE_ENGINES = 64,   /* one of the engines' names */
    SHAPE_ANY_NAME = 128, /* with SHAPE_NAMED: the choices are of the values */
    SHAPE_COUNTS = 256    /* an integer, or one for each of some names */
};

/* What a table does not tell, since its reader is code. A test compares the schemas with the readers. */
static const struct irregular {
    const char *parent; /* NULL for any */
    const char *name;
    unsigned shape;
    const struct key *keys;     /* in place of the row's */
    const char *const *choices; /* likewise */
} irregulars[] = {
    {"contract", "owner", SHAPE_SHORT},
    {"contract", "classes", SHAPE_NAMED},
    {"contract", "inputs", SHAPE_NAMED},
    {"contract", "metrics", SHAPE_LIST},
    {"contract", "alerts", SHAPE_LIST},
    {"alerts", "when", SHAPE_NAMED},
    {"events", "fields", SHAPE_NAMED | SHAPE_SHORT},
    {"events", "time", SHAPE_SHORT},
    {"events", "lookup", SHAPE_LIST | SHAPE_SINGLE},
    {"inputs", "fields", SHAPE_NAMED | SHAPE_SHORT},
    {"inputs", "time", SHAPE_SHORT},
    {"inputs", "lookup", SHAPE_LIST | SHAPE_SINGLE},
    {"dedup", "keep", SHAPE_SHORT},
    {NULL, "where", SHAPE_NAMED | SHAPE_VALUES, condition_keys},
    {"metrics", "window", SHAPE_SHORT},
    {"metrics", "sql", SHAPE_SHORT},
    {"metrics", "measures", SHAPE_NAMED | SHAPE_SHORT},
    {"sla", "correctness", SHAPE_SHORT},
    {"pipeline", "engine", SHAPE_ENGINES},
    {"pipeline", "chain", SHAPE_LIST},
    {"pipeline", "expect", SHAPE_NAMED},
    {"pipeline", "results", SHAPE_NAMED},
    {"pipeline", "baseline", SHAPE_NAMED},
    {NULL, "window_start", SHAPE_SHORT},
    {NULL, "window_end", SHAPE_SHORT},
    {NULL, "columns", SHAPE_NAMED | SHAPE_SHORT},
    {"results", "version", SHAPE_SHORT},
    {"baseline", "version", SHAPE_SHORT},
    {NULL, "rebuilt", SHAPE_LIST},
    {"scenario", "faults", SHAPE_LIST | SHAPE_FAULTS},
    {"scenario", "alerts", SHAPE_NAMED | SHAPE_ANY_NAME},
    {"scenario", "abort_when", SHAPE_NAMED, .choices = signal_names},
    {"traffic", "partitions", SHAPE_COUNTS},
    {"traffic", "script", SHAPE_LIST, script_keys},
    {NULL, "kinds", SHAPE_LIST | SHAPE_SINGLE},
};

#define WINDOW_LENGTH                                                                                        \
    "[\"string\",\"integer\",\"null\"],\"minimum\":0,\"maximum\":0,\"pattern\":"                             \
    "\"^(0|none|-?([0-9.+ ]+(ms|s|m|min|h|d|mo|y) *)+)$\""

/* To the readers every scalar is text, and a null is an absent key. */
static const struct {
    key_reader *read;
    const char *members;
} simple_values[] = {
    {read_text, "[\"string\",\"number\",\"boolean\",\"null\"]"},
    {read_field, "[\"string\",\"number\",\"boolean\",\"null\"]"},
    {read_name, "[\"string\",\"number\",\"boolean\",\"null\"],\"pattern\":\"^[A-Za-z0-9_.-]+$\""},
    {read_texts, "[\"array\",\"string\",\"number\",\"boolean\",\"null\"]"},
    {read_field_list, "[\"array\",\"string\",\"number\",\"boolean\",\"null\"]"},
    {read_boolean, "[\"boolean\",\"string\",\"null\"]"},
    {read_integer, "[\"integer\",\"string\",\"null\"],\"pattern\":\"^[0-9_.eE+-]+$\""},
    {read_decimal, "[\"number\",\"string\",\"null\"]"},
    {read_amount, "[\"number\",\"string\",\"null\"],\"minimum\":0"},
    {read_share, "[\"number\",\"string\",\"null\"],\"minimum\":0,\"maximum\":1"},
    {read_window_size, WINDOW_LENGTH},
    {read_window_every, WINDOW_LENGTH},
    {read_window_offset, WINDOW_LENGTH},
    {read_duration, "[\"string\",\"integer\",\"null\"],\"minimum\":0,\"maximum\":0,\"pattern\":"
                    "\"^(0|past_idle|-?([0-9.+ ]+(ms|s|m|min|h|d|windows?|lateness) *)+)$\""},
    {read_instant, "[\"string\",\"null\"]"},
    {read_zone, "[\"string\",\"null\"]"},
};

static void write_key(struct buffer *out, const char *parent, const struct key *key);

static void put_raw(struct buffer *out, const char *name, const char *json)
{
    json_put(out, name);
    buffer_add_text(out, json);
}

static void put_choices(struct buffer *out, const char *const *choices)
{
    json_open(out, "enum", '[');
    for (; *choices != NULL; choices++) {
        json_put_text(out, NULL, *choices);
    }
    put_raw(out, NULL, "null]");
}

/* Each put_ function adds members to an open schema. One that adds none allows any value. */
static void put_scalar(struct buffer *out, const struct key *key)
{
    if (key->choices != NULL) {
        put_choices(out, key->choices);
    }
    for (size_t i = 0; i < COUNT_OF(simple_values); i++) {
        if (simple_values[i].read == key->read) {
            put_raw(out, "type", simple_values[i].members);
        }
    }
    if (key->read == read_integer) {
        json_put_integer(out, "minimum", key->least);
        json_put_integer(out, "maximum", key->most);
    }
}

static void put_mapping(struct buffer *out, const char *name, const struct key *keys)
{
    put_raw(out, "type", "[\"object\",\"null\"],\"additionalProperties\":false");
    json_open(out, "required", '[');
    for (const struct key *key = keys; key->name != NULL; key++) {
        if (key->required) {
            json_put_text(out, NULL, key->name);
        }
    }
    buffer_add_text(out, "],\"properties\":{");
    for (const struct key *key = keys; key->name != NULL; key++) {
        write_key(out, name, key);
    }
    buffer_add_char(out, '}');
}

static void put_fault(struct buffer *out)
{
    put_raw(out, "type", "\"object\",\"minProperties\":1,\"maxProperties\":1,\"additionalProperties\":false");
    json_open(out, "properties", '{');
    for (const struct fault_kind *const *kind = fault_kinds; *kind != NULL; kind++) {
        write_key(out, "faults",
                  &(struct key){(*kind)->name, .help = (*kind)->summary, .keys = (*kind)->keys});
    }
    buffer_add_char(out, '}');
}

/* With if and else, and not anyOf, an editor reports the mistake of the form that was meant. */
static void put_item(struct buffer *out, const struct key *key, unsigned shape)
{
    if ((shape & SHAPE_FAULTS) != 0) {
        put_fault(out);
    } else if (key->keys == NULL) {
        put_scalar(out, key);
    } else if ((shape & (SHAPE_SHORT | SHAPE_VALUES)) == 0) {
        put_mapping(out, key->name, key->keys);
    } else {
        put_raw(out, "if", "{\"type\":\"object\"},\"then\":{");
        put_mapping(out, key->name, key->keys);
        buffer_add_text(out, "},\"else\":{");
        if ((shape & SHAPE_SHORT) != 0) {
            put_scalar(out, key->choices != NULL ? key : key->keys);
        }
        buffer_add_char(out, '}');
    }
}

static void write_item(struct buffer *out, const char *name, const struct key *key, unsigned shape)
{
    json_open(out, name, '{');
    put_item(out, key, shape);
    buffer_add_char(out, '}');
}

static void put_named(struct buffer *out, const struct key *key, unsigned shape)
{
    put_raw(out, "type", "[\"object\",\"null\"]");
    if (key->choices == NULL || (shape & SHAPE_ANY_NAME) != 0) {
        write_item(out, "additionalProperties", key, shape);
        return;
    }
    put_raw(out, "additionalProperties", "false,\"properties\":{");
    for (const char *const *name = key->choices; *name != NULL; name++) {
        write_item(out, *name, key, shape);
    }
    buffer_add_char(out, '}');
}

static void put_engines(struct buffer *out)
{
    json_open(out, "enum", '[');
    for (const struct engine *engine = engines; engine->name != NULL; engine++) {
        json_put_text(out, NULL, engine->name);
    }
    put_raw(out, NULL, "null]");
}

static void write_key(struct buffer *out, const char *parent, const struct key *key)
{
    struct key row = *key;
    unsigned shape = SHAPE_PLAIN;
    for (const struct irregular *odd = irregulars; odd < irregulars + COUNT_OF(irregulars); odd++) {
        if (strcmp(odd->name, key->name) == 0 && (odd->parent == NULL || strcmp(odd->parent, parent) == 0)) {
            shape = odd->shape;
            row.keys = odd->keys != NULL ? odd->keys : row.keys;
            row.choices = odd->choices != NULL ? odd->choices : row.choices;
        }
    }
    json_open(out, key->name, '{');
    json_put_text(out, "description", key->help);
    if (key->read == read_elsewhere) {
        buffer_printf(out, ",\"if\":{\"type\":\"object\"},\"then\":{\"$ref\":\"#/definitions/%s\"}",
                      key->name);
        put_raw(out, "else", "{\"not\":{\"type\":\"array\"}}");
    } else if ((shape & SHAPE_ENGINES) != 0) {
        put_engines(out);
    } else if ((shape & SHAPE_COUNTS) != 0) {
        row.read = read_integer;
        put_raw(out, "if", "{\"type\":\"object\"},\"then\":{");
        put_named(out, &row, SHAPE_PLAIN);
        buffer_add_char(out, '}');
        write_item(out, "else", &row, SHAPE_PLAIN);
    } else if ((shape & SHAPE_NAMED) != 0) {
        put_named(out, &row, shape);
    } else if ((shape & SHAPE_SINGLE) != 0) {
        put_raw(out, "if", "{\"type\":\"array\"},\"then\":{");
        write_item(out, "items", &row, shape);
        buffer_add_char(out, '}');
        write_item(out, "else", &row, shape);
    } else if ((shape & SHAPE_LIST) != 0) {
        put_raw(out, "type", "[\"array\",\"null\"]");
        write_item(out, "items", &row, shape);
    } else {
        put_item(out, &row, shape);
    }
    buffer_add_char(out, '}');
}

void yaml_schema_write(struct buffer *out, enum document document)
{
    static const struct key *const tables[DOCUMENT_COUNT] = {[DOCUMENT_SCENARIO] = scenario_keys,
                                                             [DOCUMENT_PIPELINE] = pipeline_keys,
                                                             [DOCUMENT_CONTRACT] = contract_keys};
    buffer_printf(out,
                  "{\"$schema\":\"http://json-schema.org/draft-07/schema#\",\"title\":\"paritydrill %s\"",
                  document_names[document]);
    put_mapping(out, document_names[document], tables[document]);
    json_open(out, "definitions", '{');
    for (size_t inner = document + 1; inner < DOCUMENT_COUNT; inner++) {
        json_open(out, document_names[inner], '{');
        put_mapping(out, document_names[inner], tables[inner]);
        buffer_add_char(out, '}');
    }
    buffer_add_text(out, "}}");
}
