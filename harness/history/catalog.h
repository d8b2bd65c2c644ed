/* What is known of each metric: how its contract describes it, its latest verdict, and when it was restated.
 */
#ifndef HISTORY_CATALOG_H
#define HISTORY_CATALOG_H

#include "history/store.h"
#include "spec/contract.h"

/* A repair of one metric. Any text may be NULL. */
struct restatement {
    int64_t at_ms;
    const char *version;        /* the correction version that the rows got */
    int64_t since_ms, until_ms; /* from the start of the first window to the end of the last */
    int64_t windows;
    const char *cause;
    const char *approver;
    const char *target; /* the table, script or file that was written */
    const char *packet;
};

/* Any text but the first two may be NULL. */
struct catalog_entry {
    const char *contract, *metric;
    const char *version;
    const char *definition;
    const char *computation; /* "receipts (count), revenue (sum) by store, in 1h windows" */
    const char *owner, *contact;
    const char *class_name;
    const char *sla; /* "freshness 15m, correctness 0.01%" */
    struct text_list upstream, downstream;
};

struct catalog_verdict {
    const char *verdict; /* NULL if the metric was never judged */
    int64_t at_ms;
    const char *source;
    const char *packet;
    int64_t compared, mismatched;
};

/* Its lists live as long as the history. */
struct catalog_record {
    struct catalog_verdict last;
    int64_t open_items;
    struct restatement *restatements; /* the oldest first */
    size_t restatement_count;
};

struct catalog {
    struct catalog_entry *items;
    size_t count, capacity;
};

/* Borrows from the contract and the arena. */
struct catalog_entry catalog_describe(const struct contract *contract, const struct metric *metric,
                                      struct arena *arena);

/* Stores the description of each of its metrics, in place of any earlier one. */
void catalog_put(struct history *history, const struct contract *contract);

/* Adds every stored description, by contract and name. The caller frees the items. */
void catalog_read(struct history *history, struct catalog *catalog);
struct catalog_record catalog_look_up(struct history *history, const struct catalog_entry *entry);

struct rows;

/* Reads the next columns of a query, which are the struct's members in order. */
struct catalog_verdict catalog_read_verdict(struct rows *rows);

/* Records it in the history at this path, which is made if it is missing. One with the same version, windows
 * and target as an earlier one is that one, unless that was undone, so repeating a repair adds nothing. */
MUST_USE bool catalog_add_restatement(const char *path, const struct contract *contract,
                                      const struct metric *metric, const struct restatement *restatement,
                                      struct error *error);

/* The undo of the latest restatement that was made from this packet before it. */
struct restatement_undo {
    int64_t at_ms;
    const char *approver;
    const char *packet;
    const char *metric, *version; /* NULL for any */
    int64_t since_ms;             /* TIME_NONE for any */
};

/* Records it as a restatement of the same windows with the cause `undo`, once. Sets whether the history has
 * the restatement. */
MUST_USE bool catalog_add_undo(const char *path, const struct restatement_undo *undo, bool *found,
                               struct error *error);

#endif
