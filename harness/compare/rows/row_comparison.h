/* A query's expected rows beside the published ones. It fills a struct comparison, so that all who read cells
 * can read rows: a key is a cell's group, its number is the cell's index, and there is no window. */
#ifndef COMPARE_ROWS_ROW_COMPARISON_H
#define COMPARE_ROWS_ROW_COMPARISON_H

#include "compare/comparison.h"
#include "compare/coverage/sampled.h"
#include "truth/truth.h"

/* What more events would do to the rows. See compare/rows/row_probes.h. */
enum growth_kind {
    GROWTH_NOT_ASKED,
    GROWTH_UNKNOWN,      /* there is no answer, or too few rows to tell by */
    GROWTH_CHANGES_ROWS, /* or may */
    GROWTH_ONLY_ADDS     /* as under a map or an inner join */
};

struct row_growth {
    enum growth_kind kind;
    bool removes_rows;
    bool has_counter;
    bool is_counter_a_count; /* and no sum, which a rare negative term might lower */
    size_t counter;          /* a column that every further event of a row raises, as it does a count */
};

struct row_comparison {
    struct comparison *comparison;
    struct truth *truth;
    const struct arrivals *arrivals;
    struct row_table published;
    bool may_repeat;          /* an identical row is allowed */
    int64_t *times;           /* by cell; TIME_NONE where a row has none */
    int64_t closed_before_ms; /* rows with an earlier time can be judged */
    int64_t quiet_from_ms;    /* later rows are judged though an input has no events so late; or INT64_MAX */
    bool may_lag;             /* nothing shows that the pipeline had read the last events */
    struct window held;       /* the times of the events, without those from wrong clocks */
    uint32_t unordered;       /* a bit for each input whose order of arrival is not known */
    struct row_growth growth;
    struct sampled sampled;
};

/* In place of comparison_run. */
MUST_USE bool row_comparison_run(struct comparison *comparison, struct error *error);
void row_comparison_free(struct row_comparison *rows);

/* The same for all events of one partition of one input, and for no others. */
static inline int64_t arrival_partition_key(const struct arrived_event *arrival)
{
    return (int64_t)arrival->input << 32 | arrival->partition;
}

/* Whether the key's published rows would be right, were this the truth. */
static inline bool row_comparison_agrees(const struct row_comparison *rows, const struct row_table *answer,
                                         uint32_t key)
{
    return row_table_agrees(answer, &rows->published, key, rows->may_repeat);
}

/* Reads the published records again, and tells `visit` of each row that they set or delete. */
MUST_USE bool row_comparison_replay(struct row_comparison *rows, row_change_visitor *visit, void *context,
                                    struct error *error);

/* How many accepted events the inputs that the query reads have. */
int64_t row_comparison_count_events(const struct row_comparison *rows);

/* Whether a difference at this key counts. The answer may have keys that are no cell's. */
bool row_comparison_judges(const struct row_comparison *rows, const struct row_table *answer, uint32_t key);

#endif
