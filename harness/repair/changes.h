/* Which rows a repair changes, adds and removes, given the rows that its windows hold. */
#ifndef REPAIR_CHANGES_H
#define REPAIR_CHANGES_H

#include "base/sorter.h"
#include "repair/restatement.h"

enum row_change_kind {
    CHANGE_FIGURES,
    CHANGE_ADD,
    CHANGE_REMOVE,
    CHANGE_VERSION, /* a right row, which gets its window's version and status */
    CHANGE_NONE,
    CHANGE_KINDS
};

/* As the plan shows them and the saved rows store them. */
extern const char *const change_kind_names[CHANGE_KINDS];

struct present_row {
    uint32_t cell; /* INTERNER_ABSENT if the packet has no such cell */
    int64_t start_ms;
    struct span group;
    const struct decimal *figures; /* NULL if the row cannot be read */
    enum row_status status;
    struct decimal version;
    bool has_wrong_end;
    struct span stored; /* the whole row as its table holds it, packed; null if there is no table */
};

struct row_change {
    enum row_change_kind kind;
    struct present_row row;      /* for an added row, only its place */
    const struct decimal *after; /* NULL for a removed row */
    bool is_superseded;          /* an earlier version in an append table, which stays as it is */
};

struct sum_change {
    const char *measure;
    struct decimal before, after; /* null on overflow */
};

struct change_totals {
    int64_t rows[CHANGE_KINDS];
    struct sum_change sums[MEASURES_MAX]; /* of each count and sum, over the windows */
    size_t sum_count;
};

/* The rows are spooled. One byte for each, and a count for each cell, stay in memory. */
struct changes {
    const struct restatement_plan *restatement;
    struct spool present;
    size_t present_count;
    struct sorter *ranks;
    struct buffer rank, rank_key;
    unsigned char *decisions; /* for each present row */
    uint32_t *kept;           /* for each cell, how many of its present rows stay */
    struct change_totals totals;
};

void changes_begin(struct changes *changes, const struct restatement_plan *restatement);

/* Copies the row. */
void changes_add_row(struct changes *changes, const struct present_row *row);

/* For a store that we cannot read: the rows as the packet last saw them. */
void changes_add_published(struct changes *changes);

/* Once, after the last row. */
void changes_decide(struct changes *changes);

/* Zeroed changes may be released too. */
void changes_release(struct changes *changes);

/* Gives the present rows in their order, then the added ones; none if the changes were never begun. Zero it
 * and set the changes, and close it if it is left before the end. */
struct change_cursor {
    const struct changes *changes;
    struct row_change change; /* it lasts until the next one */
    size_t count;             /* of those given so far */
    struct spool_reader reader;
    size_t place;  /* among the rebuild's cells */
    int64_t added; /* rows of that cell */
    struct decimal before[MEASURES_MAX], after[MEASURES_MAX];
};

bool change_cursor_next(struct change_cursor *cursor);
void change_cursor_close(struct change_cursor *cursor);

/* Whether the earlier versions of a row stay in the table. */
bool changes_keep_versions(const struct comparison *comparison);

bool changes_any(const struct changes *changes);
bool changes_row_is_right(const struct rebuild *rebuild, const struct present_row *row);

#endif
