/* The cells of one metric, with the totals of their events: the expected figures. */
#ifndef RECOMPUTE_CELL_TABLE_H
#define RECOMPUTE_CELL_TABLE_H

#include <assert.h>

#include "recompute/cell_key.h"
#include "recompute/distinct.h"
#include "recompute/ledger.h"
#include "recompute/window_finder.h"

struct cell {
    struct window window;
    uint32_t group;
    int64_t events; /* 0 if the cell is here only because a row names it */
};

enum {
    CELL_TABLE_RECENT = 2048
};

struct cell_table {
    const struct metric *metric;
    const struct interner *groups;
    struct pager *pager; /* that of the groups, if any */
    bool is_sorted;
    struct window_finder finder;
    uint32_t *slots; /* a hash table of the cells' indexes, plus one */
    int slot_bits;
    uint32_t recent[CELL_TABLE_RECENT]; /* by group: the last cell that was asked for, plus one */
    PAGED_LIST(struct cell) cells;
    PAGED_LIST(struct total) totals; /* a run for each cell */
    struct distinct distinct;
};

void cell_table_init(struct cell_table *table, const struct ledger *ledger, size_t metric);
void cell_table_free(struct cell_table *table);

/* How many cells fit in the memory that is set aside for them. */
size_t cell_table_capacity(const struct cell_table *table);

/* The cell's index; INTERNER_ABSENT if there is none. No two windows of a group have the same start, so the
 * end is not needed. */
uint32_t cell_table_find(const struct cell_table *table, int64_t start_ms, uint32_t group);
uint32_t cell_table_find_or_add(struct cell_table *table, struct window window, uint32_t group);

/* As cell_table_find_or_add, and quicker while a group's entries stay in one window. */
static inline uint32_t cell_table_ensure(struct cell_table *table, struct window window, uint32_t group)
{
    uint32_t *recent = &table->recent[group % CELL_TABLE_RECENT];
    if (*recent == 0 || table->cells.items[*recent - 1].group != group ||
        table->cells.items[*recent - 1].window.start_ms != window.start_ms) {
        *recent = cell_table_find_or_add(table, window, group) + 1;
    }
    return *recent - 1;
}

/* Adds the entry to one cell. Fails on overflow. */
MUST_USE bool cell_table_add(struct cell_table *table, uint32_t cell, const struct ledger_entry *entry,
                             struct error *error);

/* The same for some entries of a batch, each to its own cell. */
MUST_USE bool cell_table_add_rows(struct cell_table *table, const struct ledger_batch *batch,
                                  const uint32_t *rows, const uint32_t *cells, size_t count,
                                  struct error *error);

/* Gives the cell, which has taken no entry, its count of events and these totals. Returns its index. */
uint32_t cell_table_set(struct cell_table *table, const struct cell *cell, const struct total *totals);

/* Adds the entry to every window that holds this time. */
MUST_USE bool cell_table_add_at(struct cell_table *table, int64_t time_ms, const struct ledger_entry *entry,
                                struct error *error);

/* Call it after the last entry, before any total is read. */
MUST_USE bool cell_table_settle(struct cell_table *table, struct error *error);

/* Sets a figure for each measure. */
void cell_table_figures(const struct cell_table *table, uint32_t cell, struct decimal *figures);

/* The cells' indexes by window, then group. The caller frees them. */
uint32_t *cell_table_order(const struct cell_table *table);

/* Numbers the cells of a settled table in that order. Gives each one's earlier index, which the caller frees;
 * NULL if none has changed. */
uint32_t *cell_table_sort(struct cell_table *table);

static inline const struct total *cell_table_totals(const struct cell_table *table, uint32_t cell)
{
    assert(table->distinct.table.slots == NULL);
    return &table->totals.items[cell * table->metric->measure_count];
}

static inline struct cell_key cell_table_key(const struct cell_table *table, uint32_t cell)
{
    const struct cell *own = &table->cells.items[cell];
    return (struct cell_key){own->window, interner_key(table->groups, own->group)};
}

#endif
