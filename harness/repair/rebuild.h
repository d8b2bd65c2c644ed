/* Which windows of one metric to rebuild, and the rows that they should hold. It is a pure function of the
 * judged packet, so that a repair can be repeated. Of a query, single keys are rebuilt. */
#ifndef REPAIR_REBUILD_H
#define REPAIR_REBUILD_H

#include "base/spill.h"
#include "compare/comparison.h"

struct rebuild_choice {
    struct time_range range; /* of the windows' starts */
    bool all;                /* right windows too */
    struct decimal version;  /* null for one past the greatest that was published */
    bool version_is_time;
    struct spill *spill; /* for the lists of the rebuild, and of all that is made from it */
};

struct rebuilt_window {
    struct window window;
    int64_t wrong; /* cells that differ, but for losses that the contract accepts */
    int64_t rows_before, rows;
    const char *held; /* why it cannot be rebuilt whole; NULL if it can */
    struct text_list causes;
};

/* In order. There may be as many as there are cells. */
struct rebuilt_windows {
    struct spool spool;
    size_t count;
};

struct rebuild {
    const struct comparison *comparison;
    struct spill *spill;
    struct rebuilt_windows windows; /* those to rebuild */
    struct rebuilt_windows held;
    struct window extent;       /* from the start of the first to rebuild, to the end of the last */
    LIST(uint32_t) first_cells; /* one of each window to rebuild */
    LIST(uint32_t) cells;       /* of the windows to rebuild */
    bool *is_chosen;            /* for a query: whether each cell is among those */
    int64_t rows_before, rows;
    int64_t accepted; /* cells that differ as the contract allows, and are left so */
    /* Why some windows could not be judged; NULL if that is only the first and the newest. */
    const char *unjudged;
    struct text_list causes;
    struct decimal version; /* null if the layout has none */
    struct arena arena;
};

/* Release it whether this succeeds or not. Fails if the snapshot cannot be used for a repair. */
MUST_USE bool rebuild_plan(struct rebuild *rebuild, const struct comparison *comparison,
                           const struct rebuild_choice *choice, struct error *error);
void rebuild_release(struct rebuild *rebuild);

/* The reader is of the spool of `windows` or `held`. */
bool rebuild_next_window(const struct rebuild *rebuild, struct spool_reader *reader,
                         struct rebuilt_window *window);

/* The cell's rebuilt row. False if it should have none. */
bool rebuild_figures(const struct rebuild *rebuild, uint32_t cell, struct decimal *figures);

/* How many copies of that row the cell should have: one, but for a query with no key. */
int64_t rebuild_copies(const struct rebuild *rebuild, uint32_t cell);

static inline bool rebuild_is_by_key(const struct rebuild *rebuild)
{
    return rebuild->comparison->metric->query != NULL;
}

/* Requires a rebuild by key. The cell may be INTERNER_ABSENT. */
bool rebuild_includes_key(const struct rebuild *rebuild, uint32_t cell);

/* Whether a window that begins then is rebuilt. */
bool rebuild_includes(const struct rebuild *rebuild, int64_t start_ms);

/* For the files of this module. The first two take the cells by window and group. */
void rebuild_choose_windows(struct rebuild *rebuild, const struct rebuild_choice *choice,
                            const uint32_t *order);
void rebuild_choose_keys(struct rebuild *rebuild, const struct rebuild_choice *choice, const uint32_t *order);
void rebuild_add_window(struct rebuild *rebuild, const struct rebuilt_window *window);
bool rebuild_has_cause(struct text_list causes, const char *cause);
void rebuild_add_cause(struct text_list *causes, const char *cause, struct arena *arena);

#endif
