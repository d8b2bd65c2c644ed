/* What can answer questions about a query's rows: DuckDB, the user's command, or a calm run. For truth/. */
#ifndef TRUTH_SOURCE_H
#define TRUTH_SOURCE_H

#include "truth/arrivals.h"
#include "truth/columns.h"
#include "truth/question.h"

struct source_state {
    const struct setup *setup;
    size_t metric;
    const struct arrivals *arrivals; /* NULL if only the columns are wanted */
    uint32_t inputs_read;            /* a bit for each; all, unless `open` knows better */
    struct leaves leaves;            /* left empty by a source whose rows alone show them */
    void *own;
    struct arena arena;
};

struct truth_source {
    bool (*open)(struct source_state *state, struct error *error); /* may be NULL, as may `close` */
    bool (*answer)(struct source_state *state, const struct question *question, struct record_sink rows,
                   struct error *error);
    void (*close)(struct source_state *state);
    int questions_max; /* that a search may ask */
};

extern const struct truth_source source_sql, source_command, source_calm_run;

/* Finds the leaves of the rows in these records, and their types from their values. */
MUST_USE bool source_infer_leaves(struct source_state *state, struct record_source rows,
                                  const struct layout *layout, const struct engine *engine,
                                  struct error *error);

#endif
