/* One wrong cell with its records: what a cause works with.
 *
 * A move counts one record once more, or once less, than the contract does. A hypothesis is a set of moves,
 * and it fits if it gives the published figures. A cause offers families of hypotheses, such as "any suffix
 * of the late events, on each partition at once". A lane is a sequence of moves, usually those of a
 * partition. */
#ifndef EXPLAIN_WRONG_CELL_H
#define EXPLAIN_WRONG_CELL_H

#include "explain/explainer.h"

#define NO_PARTNER UINT32_MAX

struct move {
    uint32_t record;
    int sign; /* +1 or -1; more where a record is counted many times */
    /* A record that moves the other way with it, as an old version replaces a new one; or NO_PARTNER. */
    uint32_t partner;
    uint32_t lane;
};

struct moves {
    struct move *items;
    size_t count;
};

/* Which of a lane's moves may be made. */
enum hypothesis_shape {
    SHAPE_ALL,
    SHAPE_SUFFIX,
    SHAPE_PREFIX,
    SHAPE_EDGE, /* a prefix or a suffix */
    SHAPE_RUN
};

enum split {
    SPLIT_NONE,     /* all the moves are one lane, in arrival order */
    SPLIT_ALONE,    /* by lane, in any one lane */
    SPLIT_TOGETHER, /* by lane, in any of them at once */
    SPLIT_SUBSETS,  /* any subset of the moves */
    SPLIT_HEAD,     /* any subset of the first HEAD_MOVES, and the rest as one lane */
};

enum {
    HEAD_MOVES = 20,
    SUBSET_MOVES_MAX = 24 /* a larger family of subsets is not searched */
};

struct family {
    const struct cause *cause;
    enum hypothesis_shape shape;
    enum split split;
    bool is_unusual;   /* not how the cause usually acts, so a fit must be far less likely by luck */
    bool proof;        /* the pipeline's own records name these events */
    bool is_confirmed; /* other cells show that it holds */
    unsigned rule;     /* for SHAPE_ALL: the roles that pick the moves, so that other cells can confirm it */
    struct moves moves;
    /* For SHAPE_ALL: what other cells show to happen to all such events. No other cause is then sure of them.
     */
    const char *known_fate;
};

struct wrong_cell {
    struct explainer *explainer;
    struct comparison *comparison;
    const struct metric *metric;
    uint32_t index;
    struct compared_cell *compared;
    struct window window;
    int64_t events;
    const struct total *totals;        /* of its events, for each measure */
    const struct cell_record *records; /* NULL if there were too many to hold */
    size_t record_count;
    const struct decimal *published; /* NULL for a missing row */
    LIST(struct family) families;
    struct arena arena;
};

void wrong_cell_open(struct wrong_cell *cell, struct explainer *explainer, uint32_t index);
void wrong_cell_close(struct wrong_cell *cell);

/* Has every cause offer its families. */
void wrong_cell_propose(struct wrong_cell *cell);

static inline const struct cell_record *moved_record(const struct wrong_cell *cell, struct moves moves,
                                                     size_t move)
{
    return &cell->records[moves.items[move].record];
}

/* A move for each record that has one of the roles `any`, all of `all` and none of `none`, in arrival order.
 * The moves are the caller's to adjust, and last as long as the wrong cell. */
struct moves wrong_cell_select(struct wrong_cell *cell, int sign, unsigned any, unsigned all, unsigned none);

/* Ignores a family that is empty, or that the same cause has offered already. */
void wrong_cell_offer(struct wrong_cell *cell, struct family family);

/* The usual three families for records that should not count: all of them, a run of them, any few. */
void wrong_cell_offer_surplus(struct wrong_cell *cell, const struct cause *cause, unsigned roles);

/* Whether these moves turn the expected figures into these, in every measure. */
bool wrong_cell_reproduces(struct wrong_cell *cell, struct moves moves, const struct decimal *figures);

/* How many of the moves' records have all these roles. */
size_t wrong_cell_count(const struct wrong_cell *cell, struct moves moves, unsigned roles);

/* Adds a finding that names the moves' events, and marks the cell explained. The finding is the caller's to
 * adjust until the next one is added. */
struct finding *wrong_cell_conclude(struct wrong_cell *cell, const struct cause *cause, struct moves moves,
                                    enum evidence evidence, const char *detail);

#endif
