/* The cells of one metric, with their totals: the batch answer. */
#ifndef PARITY_SHEET_H
#define PARITY_SHEET_H

#include <assert.h>

#include "parity/distinct.h"
#include "parity/ledger.h"

struct window {
    int64_t start_ms;
    int64_t end_ms;
};

/* The windows that hold a time, latest first. Zero it and set the grid. */
struct window_finder {
    struct grid grid;
    LIST(struct window) found;
    int64_t from_ms, to_ms; /* the times that give the same answer */
};

void window_finder_move(struct window_finder *finder, int64_t time_ms);

static inline void window_finder_seek(struct window_finder *finder, int64_t time_ms)
{
    if (time_ms < finder->from_ms || time_ms >= finder->to_ms) {
        window_finder_move(finder, time_ms);
    }
}

struct cell {
    struct window window;
    uint32_t group;
    int64_t events; /* 0 if the cell is here only because a row names it */
};

enum {
    SHEET_RECENT = 2048
};

struct sheet {
    const struct metric *metric;
    const struct interner *groups;
    struct window_finder finder;
    uint32_t *slots; /* a hash table of the cells' indexes, plus one */
    int slot_bits;
    uint32_t recent[SHEET_RECENT]; /* by group: the last cell that was asked for, plus one */
    LIST(struct cell) cells;
    LIST(struct total) totals; /* a run for each cell */
    struct distinct distinct;
};

void sheet_init(struct sheet *sheet, const struct ledger *ledger, size_t metric);
void sheet_free(struct sheet *sheet);

/* How many cells fit in the memory that is set aside for them. */
size_t sheet_capacity(const struct sheet *sheet);

/* The cell's index; INTERNER_ABSENT if there is none. */
uint32_t sheet_find(const struct sheet *sheet, int64_t start_ms, uint32_t group);
uint32_t sheet_find_or_add(struct sheet *sheet, struct window window, uint32_t group);

/* As sheet_find_or_add, and quicker while a group's entries stay in one window. */
static inline uint32_t sheet_ensure(struct sheet *sheet, struct window window, uint32_t group)
{
    uint32_t *recent = &sheet->recent[group % SHEET_RECENT];
    if (*recent == 0 || sheet->cells.items[*recent - 1].group != group ||
        sheet->cells.items[*recent - 1].window.start_ms != window.start_ms) {
        *recent = sheet_find_or_add(sheet, window, group) + 1;
    }
    return *recent - 1;
}

/* Adds the entry to one cell. Fails on overflow. */
MUST_USE bool sheet_add(struct sheet *sheet, uint32_t cell, const struct entry *entry, struct error *error);

/* Adds the entry to every window that holds this time. */
MUST_USE bool sheet_add_at(struct sheet *sheet, int64_t time_ms, const struct entry *entry,
                           struct error *error);

/* Call it after the last entry, before any total is read. */
MUST_USE bool sheet_settle(struct sheet *sheet, struct error *error);

/* Sets a figure for each measure. */
void sheet_figures(const struct sheet *sheet, uint32_t cell, struct decimal *figures);

/* The cells' indexes by window, then group. The caller frees them. */
uint32_t *sheet_order(const struct sheet *sheet);

/* Orders packed groups by their values, nulls first. */
int sheet_compare_groups(struct span a, struct span b);

/* Whether a sample of this many groups in a million holds the group. It depends on the group alone. */
bool sheet_samples(struct span group, int64_t sample_ppm);

static inline const struct total *sheet_totals(const struct sheet *sheet, uint32_t cell)
{
    assert(sheet->distinct.table.slots == NULL);
    return &sheet->totals.items[cell * sheet->metric->measure_count];
}

static inline struct span sheet_group(const struct sheet *sheet, uint32_t cell)
{
    return interner_key(sheet->groups, sheet->cells.items[cell].group);
}

#endif
