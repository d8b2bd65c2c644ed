/* One metric's expected figures beside one set of published rows: the pipeline's, or the user's baseline. */
#ifndef COMPARE_COMPARISON_H
#define COMPARE_COMPARISON_H

#include "compare/analysis.h"
#include "compare/cell_record.h"
#include "compare/lateness_advisor.h"
#include "compare/overload.h"
#include "recompute/cell_table.h"
#include "results/result_row.h"

enum side {
    SIDE_RESULTS,
    SIDE_BASELINE
};

enum cell_state {
    CELL_LEFT_OUT, /* not selected, not sampled, or a window of closing events */
    CELL_OPEN,
    CELL_PARTIAL,
    CELL_RIGHT,
    CELL_WRONG,
    CELL_STATE_COUNT,
};

extern const char *const cell_state_names[];

/* A row in the history of its cell. */
struct published_row {
    const struct decimal *values; /* NULL for a deletion */
    enum row_status status;
    struct decimal version;
    int64_t seen_ms;
    const struct published_row *earlier;
    int64_t wrong_end_ms; /* the end that it gives, if that is not its window's; else TIME_NONE */
    uint32_t number;      /* in its cell, from 0 */
    uint32_t spare_rows;  /* how many more fit in the memory that follows it */
};

/* What is known of a cell beside its totals. It is read at random, so it is kept small. */
struct compared_cell {
    const struct published_row *newest;
    const struct published_row *current; /* the row that readers see now; NULL if there is none */
    uint8_t state;                       /* an enum cell_state */
    bool repeated : 1;                   /* it has rows that its mode does not allow */
    bool closed : 1;    /* the snapshot is enough to judge it, even if an unfinished run leaves it open */
    bool was_wrong : 1; /* in the packet whose cells this one pins */
    bool unsettled : 1; /* some of its events arrived while the results were being read */
    bool explained : 1; /* a finding accounts for it */
    unsigned roles;     /* every record_role that any of its records has */
    struct cell_record *records; /* in arrival order; collected for wrong cells only */
    uint32_t record_count;
    uint32_t records_wanted; /* how many there would be */
};

struct comparison {
    struct analysis *analysis;
    enum side side;
    const char *check; /* "parity" or "baseline" */
    const char *stream;
    size_t metric_index;
    const struct metric *metric;
    const struct layout *layout;
    struct cell_table expected;
    /* One for each of the expected cells, by index. Unless there is a query, both are sorted by window and
     * group. */
    PAGED_LIST(struct compared_cell) cells;
    struct watermark watermark; /* as it stood at the end */
    struct coverage *coverage;
    struct row_comparison *rows; /* NULL unless the metric has a query */
    struct decimal *row_figures; /* then for each cell: the expected row's figure, and the published row's */
    struct advisor advisor;
    struct overload overload;
    struct window closing;        /* the times of the first and last closing events; TIME_NONE if none */
    struct window baseline_range; /* where a baseline replaces the events: its first and last starts */
    int64_t row_count;
    int64_t states[CELL_STATE_COUNT];
    const char *doubt; /* why agreement here is no pass; may be NULL */
    /* For the advisor, in events a window: what the judged cells lack, and how much of that came late. */
    int64_t shortfall;
    int64_t shortfall_late;
    int64_t accepted_late_events; /* that the judged cells lack, as the lateness policy allows */
    struct arena arena;
};

/* What the ledger knows of a built-in metric's input. */
static inline const struct input_summary *comparison_input(const struct comparison *comparison)
{
    return &comparison->analysis->ledger->inputs[comparison->metric->input->index];
}

static inline const struct offsets *comparison_offsets(const struct comparison *comparison)
{
    return &comparison->analysis->offsets[comparison->metric->input->index];
}

/* NULL if the packet has no such stream. */
struct comparison *comparison_new(struct analysis *analysis, size_t metric, enum side side);
void comparison_free(struct comparison *comparison);

/* Computes the expected figures, reads the rows, numbers the cells by window and group, and gives each its
 * state. */
MUST_USE bool comparison_run(struct comparison *comparison, struct error *error);

/* What is known of the cell; made if the cell is new. */
struct compared_cell *comparison_ensure_cell(struct comparison *comparison, uint32_t cell);

/* The figures of the current row, or NULL. */
const struct decimal *comparison_published(const struct comparison *comparison, uint32_t cell);

/* Whether the cell's row is what its events give. */
bool comparison_agrees(const struct comparison *comparison, uint32_t cell);

/* How many more events the row counts than the cell has; a missing row counts none. False if the metric has
 * no count of all events. */
bool comparison_surplus(const struct comparison *comparison, uint32_t cell, int64_t *surplus);

/* Whether every figure is zero or null. */
bool comparison_is_zero(const struct metric *metric, const struct decimal *values);

/* A finding with its check, metric and severity fail; and for a cell, its window, group and figures. */
struct finding comparison_finding(const struct comparison *comparison);
struct finding comparison_cell_finding(const struct comparison *comparison, uint32_t cell);

static inline bool cell_awaits_cause(const struct compared_cell *compared)
{
    return compared->state == CELL_WRONG && !compared->explained;
}

static inline bool cell_has_wrong_end(const struct compared_cell *compared)
{
    return compared->current != NULL && compared->current->wrong_end_ms != TIME_NONE;
}

static inline bool cell_is_judged(const struct compared_cell *compared)
{
    return compared->state >= CELL_RIGHT;
}

#endif
