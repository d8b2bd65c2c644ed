/* A sample of records, as a table with a column for each scalar that a dotted path can reach. */
#ifndef INFER_EVENT_SAMPLE_H
#define INFER_EVENT_SAMPLE_H

#include "base/interner.h"
#include "dumps/dump.h"
#include "wire/schema_frame.h"

enum {
    EVENT_SAMPLE_RECORDS_MAX = 10000,
    EVENT_SAMPLE_COLUMNS_MAX = 1000
};

struct sample_column {
    const char *path; /* as a contract spells it */
    const char *leaf; /* its last name */
    struct interner values;
    LIST(uint32_t) cells; /* by record: a value's number. Read them with sample_column_cell */
    size_t filled, numbers, booleans, keys; /* how many records have a value, of that kind, or as their key */
    /* Set by event_sample_finish. */
    enum field_type type;       /* never a timestamp; FIELD_ANY if the values disagree */
    struct decimal least, most; /* of a numeric one */
    bool is_time;
    struct time_format format;
};

/* Zero it to begin with. To read a format with a schema, set the wire. */
struct event_sample {
    struct wire wire;                         /* a part may be JSON, whatever its format here */
    const struct schema *schemas[PART_COUNT]; /* of the last key and value that had one */
    bool is_in_header, is_bare;               /* where that value named its schema, if at all */
    bool is_invented;
    struct buffer decoded[PART_COUNT];
    LIST(struct sample_column) columns;
    size_t records, unreadable;
    bool is_table;         /* CSV, where every value is text */
    struct buffer example; /* the record with most fields, as JSON */
    size_t example_fields;
    struct interner paths;
    struct field_reader *field_reader;
    struct arena arena;
};

/* Skips what comes after EVENT_SAMPLE_RECORDS_MAX. */
struct record_sink event_sample_sink(struct event_sample *sample);
MUST_USE bool event_sample_read_file(struct event_sample *sample, const char *path, const char *encoding,
                                     struct error *error);

/* Settles each column's type. Fails if no record was a JSON object; `source` is for that message. */
MUST_USE bool event_sample_finish(struct event_sample *sample, const char *source, struct error *error);
void event_sample_free(struct event_sample *sample);

/* NULL if there is none. */
const struct sample_column *event_sample_find(const struct event_sample *sample, const char *path);

/* Null where the record has no value. */
struct span sample_column_cell(const struct sample_column *column, size_t record);

/* Whether its name has one of these words, in snake_case or camelCase. They are parted by spaces. */
bool sample_column_says(const struct sample_column *column, const char *words);

static inline bool sample_column_is_numeric(const struct sample_column *column)
{
    return column->type == FIELD_INTEGER || column->type == FIELD_DECIMAL;
}

/* A sample may hold some bad records, so what nine values in ten agree on is taken as the rule. */
static inline bool event_sample_is_most(size_t part, size_t whole)
{
    return whole > 0 && part * 10 >= whole * 9;
}

#endif
