/* A metric whose expected rows come from outside the built-in engine: the user's SQL, their batch command, or
 * a calm run of the pipeline. Its columns are known only once that has run. */
#ifndef SPEC_QUERY_H
#define SPEC_QUERY_H

#include "spec/yaml_keys.h"

enum truth_kind {
    TRUTH_CALM_RUN,
    TRUTH_SQL,
    TRUTH_COMMAND
};

struct column_tolerance {
    const char *column;
    struct amount amount;
};

/* Rows' columns that are not in the key, packed. */
struct row_values {
    struct span *items;
    size_t count, capacity;
};

struct query {
    enum truth_kind truth;
    const char *sql;
    const char *command;
    const struct node *node; /* of the SQL or the command, for messages */
    const char *sql_file;    /* NULL if the SQL is in the contract */
    struct text_list key;    /* empty if rows are compared as a multiset */
    const char *time;        /* a column, or an expression over them; may be NULL */
    struct column_tolerance *tolerances;
    size_t tolerance_count;
    struct text_list ignored;
    int64_t timeout_ms; /* for each run of it */
    const char *folder; /* where the command runs */
    bool skips_search;  /* for the events that explain its wrong rows */

    /* A field for each column, once they are known. */
    const struct input *columns;
    /* Set in the judge's copy alone, whose metric has the columns as its input: see truth/columns.h. */
    size_t value_count;
    const struct row_values *values;
};

/* Puts the place of this line of the SQL (0 for its start), and the metric's name, before the message.
 * Returns false. */
bool query_locate(const struct query *query, const char *metric, int line, struct error *error);

extern const char *const truth_names[];

/* Each takes a `struct query *`, which it makes if it is NULL. */
key_reader read_query_sql, read_query_command, read_query_truth, read_query_key, read_query_time,
    read_query_tolerances, read_query_ignored, read_query_timeout;

extern const struct key sql_file_keys[];

#endif
