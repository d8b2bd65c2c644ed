/* A metric whose expected rows come from outside the built-in engine: the user's SQL, their batch command, or
 * a calm run of the pipeline. Its columns are known only once that has run. */
#ifndef SPEC_QUERY_H
#define SPEC_QUERY_H

#include "spec/yaml_keys.h"

enum truth {
    TRUTH_CALM_RUN,
    TRUTH_SQL,
    TRUTH_COMMAND
};

struct column_tolerance {
    const char *column;
    struct amount amount;
};

struct query {
    enum truth truth;
    const char *sql;
    const char *command;
    const struct node *node; /* of the SQL or the command, for messages */
    const char *sql_file;    /* NULL if the SQL is in the contract */
    struct text_list key;    /* empty if rows are compared as a multiset */
    const char *time;        /* a column, or an expression over them; may be NULL */
    struct column_tolerance *tolerances;
    size_t tolerance_count;
};

extern const char *const truth_names[];

/* Each takes a `struct query *`, which it makes if it is NULL. */
key_reader read_query_sql, read_query_command, read_query_truth, read_query_key, read_query_time,
    read_query_tolerances;

extern const struct key sql_file_keys[];

#endif
