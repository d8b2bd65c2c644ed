/* The triage queue: failures and anomalies, each open until someone says whether it was real. */
#ifndef HISTORY_TRIAGE_QUEUE_H
#define HISTORY_TRIAGE_QUEUE_H

#include "base/calendar.h"
#include "history/store.h"

#define TRIAGE_FAILURE "failure"
#define TRIAGE_ANOMALY "anomaly"
#define TRIAGE_UNJUDGED "unjudged" /* windows that continuous reconciliation had to leave */
#define TRIAGE_OPEN "open"
#define TRIAGE_REAL "real"
#define TRIAGE_FALSE_ALARM "false-alarm"

struct triage_item {
    int64_t id;
    const char *kind;
    const char *contract;
    const char *metric; /* NULL if it is about the whole run */
    const char *source; /* "reconcile receipts", "run baseline on receipts" */
    const char *cause;
    const char *subject;        /* the check that failed, or the signal that shifted */
    int64_t since_ms, until_ms; /* event time; TIME_NONE if it is about no window */
    const char *detail;
    const char *owner;
    /* The rest is only read. */
    int64_t times;
    const char *state;
    const char *note; /* of its latest resolution */
    int64_t first_seen_ms, last_seen_ms;
    const char *packet; /* of the latest run that saw it */
};

struct triage_queue {
    struct triage_item *items;
    size_t count, capacity;
};

struct resolution {
    int64_t at_ms;
    const char *state;
    const char *note;
    const char *person; /* may be NULL */
};

struct resolutions {
    struct resolution *items;
    size_t count, capacity;
};

/* Adds the item, unless it is one that is known: then that one is counted again. A failure, or unjudged
 * windows, are known while an item of their cause is open. An anomaly is known by its windows, even when
 * resolved; but one that was real and comes back in a drill is new, since a drill makes its own events each
 * time. Sets the item's id and state,
 * and returns whether it is new.
 */
bool triage_queue_enter(struct history *history, struct triage_item *item, int64_t run, bool is_drill);

enum {
    TRIAGE_ALL = -1,
    TRIAGE_ALL_OPEN = -2
};

/* Adds the item with this id, or all of them, the oldest first. The caller frees the items. */
void triage_queue_read(struct history *history, int64_t id, struct triage_queue *queue);
void triage_queue_read_resolutions(struct history *history, int64_t id, struct resolutions *resolutions);

int64_t triage_queue_count_open(struct history *history, const char *source, const char *kind);

/* An earlier resolution is kept, and this one holds. */
void triage_queue_resolve(struct history *history, int64_t id, const struct resolution *resolution);

#endif
