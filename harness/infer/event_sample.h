/* A sample of records, as a table with a column for each scalar that a dotted path can reach. */
#ifndef INFER_EVENT_SAMPLE_H
#define INFER_EVENT_SAMPLE_H

#include "dumps/dump.h"
#include "infer/sample_column.h"
#include "wire/changelog.h"
#include "wire/record_list.h"
#include "wire/schema_frame.h"

enum {
    EVENT_SAMPLE_RECORDS_MAX = 10000,
    EVENT_SAMPLE_COLUMNS_MAX = 1000
};

/* An event or a published row; or in a change stream, the removal of one. */
struct sample_row {
    bool is_removal;
    size_t named_by; /* the row whose fields say which it is: itself, but for a tombstone */
};

/* Zero it to begin with. To read a format with a schema, set the wire. */
struct event_sample {
    struct wire wire;                         /* a part may be JSON, whatever its format here */
    const struct schema *schemas[PART_COUNT]; /* of the last key and value that had one */
    bool is_in_header, is_bare;               /* where that value named its schema, if at all */
    const struct cached_schema *cached;       /* the schema that the last value named; may be NULL */
    bool is_invented;
    struct buffer decoded[PART_COUNT];
    LIST(struct sample_column) columns;
    LIST(struct sample_row) rows;
    size_t records, unreadable;   /* the first are the rows that are no removals */
    struct record_list originals; /* as they were read */
    const char *changes;          /* a contract's name for the change stream that it is; or NULL */
    bool has_envelopes;           /* the columns are those of the rows inside them */
    bool reads_keys;              /* the Kafka key and its fields are columns too */
    bool has_windowed_keys;       /* as Kafka Streams writes them */
    struct interner keys;
    LIST(size_t) last_rows; /* by key */
    struct change_list record_changes;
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

#endif
