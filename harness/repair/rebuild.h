/* Which windows of one metric to rebuild, and the rows that they should hold. It is a pure function of the
 * judged packet, so that a repair can be repeated. Of a query, single keys are rebuilt. */
#ifndef REPAIR_REBUILD_H
#define REPAIR_REBUILD_H

#include "compare/comparison.h"

struct rebuild_choice {
    struct time_range range; /* of the windows' starts */
    bool all;                /* right windows too */
    struct decimal version;  /* null for one past the greatest that was published */
    bool version_is_time;
};

struct rebuilt_window {
    struct window window;
    size_t first, count; /* its cells, in rebuild.order */
    int64_t wrong;       /* cells that differ, but for losses that the contract accepts */
    int64_t rows_before, rows;
    bool wanted;
    const char *held; /* why it cannot be rebuilt whole; NULL if it can */
    struct text_list causes;
};

struct rebuild {
    const struct comparison *comparison;
    uint32_t *order;
    LIST(struct rebuilt_window) windows; /* those to rebuild, in order */
    LIST(struct rebuilt_window) held;
    LIST(uint32_t) cells; /* of the windows to rebuild */
    bool *is_chosen;      /* for a query: whether each cell is among those */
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

/* For the files of this module. */
void rebuild_choose_keys(struct rebuild *rebuild, const struct rebuild_choice *choice);
void rebuild_add_cause(struct text_list *causes, const char *cause, struct arena *arena);

#endif
