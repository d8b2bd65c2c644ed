/* The search for events whose loss or repetition makes a query give the published rows. Its state, and the
 * one thing that it can do: try some changes, and see how far the answer then is from what was published. */
#ifndef EXPLAIN_ROWS_WHAT_IF_H
#define EXPLAIN_ROWS_WHAT_IF_H

#include "explain/rows/event_links.h"

/* What the links say of an event, given the rows that are still wrong. */
enum suspicion {
    SUSPICION_SILENT, /* it seems to go into no row */
    SUSPICION_CLEAR,  /* the rows that it goes into are right */
    SUSPICION_SUSPECT,
    SUSPICION_ABSENT /* a wrong row has its ID, and no published row has */
};

/* The events that count, of one partition or of all of an input's, in order. */
struct event_lane {
    uint32_t input;
    int32_t partition; /* PARTITION_NONE for all */
    LIST(int64_t) ordinals;
};

struct what_if {
    struct row_comparison *rows;
    const struct event_links *links;
    LIST(struct event_lane) lanes;
    int questions_left;
    struct interner tried;
    LIST(struct trial) trials; /* by the number of what was tried */
    bool is_interrupted;
    struct error *error;

    /* The changes that are accepted so far, and what is left to explain. */
    struct event_changes accepted;
    struct event_changes rivals; /* of another input, which fit as well as the last of those */
    struct row_table answer;     /* zeroed while none is */
    double distance;
    LIST(uint32_t) wrong_keys;
    uint8_t *suspicions;    /* by ordinal */
    uint8_t *has_no_effect; /* by ordinal: a trial has shown that it changes no row */
};

struct trial {
    double distance; /* 0 if the whole answer is as published; INFINITY if there was none */
    size_t moved;    /* how many of the rows that are still wrong it changes */
};

void what_if_init(struct what_if *search, struct row_comparison *rows, const struct event_links *links,
                  struct error *error);
void what_if_release(struct what_if *search);

/* Tries exactly these changes. */
struct trial what_if_try(struct what_if *search, const struct event_changes *changes);

/* Tries the accepted changes and these, which need not be in order. */
struct trial what_if_try_more(struct what_if *search, const struct event_changes *more);

/* Makes them part of the accepted ones. False if there is no answer for them. */
bool what_if_accept(struct what_if *search, const struct event_changes *more);

/* Takes out of `more` what can go without making the answer worse, and returns the distance. */
double what_if_prune(struct what_if *search, struct event_changes *more);

static inline const struct row_table *what_if_answer(const struct what_if *search)
{
    return search->answer.columns != NULL ? &search->answer : &search->rows->truth->expected;
}

/* The best that a proposer has found. */
struct proposal {
    struct event_changes changes;
    double distance;
};

/* Keeps a copy if it is nearer than the best. */
void proposal_offer(struct proposal *best, const struct event_changes *changes, double distance);

/* Proposers. Each stops at changes that explain everything. */
void propose_classes(struct what_if *search, struct proposal *best);
void propose_runs(struct what_if *search, struct proposal *best);

/* Whether other events would fit as well as the accepted ones. Adds those that do. */
bool find_look_alikes(struct what_if *search, struct event_changes *others);

#endif
