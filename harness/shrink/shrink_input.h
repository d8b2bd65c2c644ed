/* The recorded steps that are being reduced, in memory, and in the terms of a script.
 *
 * The steps of one action are kept or removed together: all the waits of one hold, a crash with the wait
 * before it, the two ends of a fault. Half a hold would be a race with the pipeline's idle timeout. */
#ifndef SHRINK_SHRINK_INPUT_H
#define SHRINK_SHRINK_INPUT_H

#include "replay/recorded_steps.h"
#include "shrink/first_guesses.h"

enum {
    SHRINK_INPUT_SENDS_MAX = 300000,
    SHRINK_INPUT_BYTES_MAX = 128 << 20
};

enum shrink_step_kind {
    SHRINK_SEND,
    SHRINK_SYNC,
    SHRINK_WAIT,
    SHRINK_KILL,
    SHRINK_STOP,
    SHRINK_BEGIN, /* of a fault that the script places, since its records alone would not make it again */
    SHRINK_END
};

struct shrink_step {
    enum shrink_step_kind kind;
    int64_t argument;     /* a wait's milliseconds, or a fault's index */
    size_t action;        /* from 1; 0 for a send or a sync */
    uint64_t faults;      /* bit N: the Nth fault caused it */
    struct record record; /* has a timestamp only where that may matter */
    const char *input;    /* its name; NULL if there is only one */
    int32_t partition;    /* its index among those of all inputs */
    int64_t event_time_ms;
    bool counts;
};

/* A zeroed input is empty. */
struct shrink_input {
    LIST(struct shrink_step) steps;
    size_t sends;
    size_t action_count;
    int64_t longest_hold_ms;
    bool overflows; /* the guess is past a limit, and the input is of no use */
    /* For each placed fault: the index of the partition where it needs an event that counts, or
     * PARTITION_NONE. */
    int32_t needs_partition[FAULTS_MAX];
    uint64_t needs_nothing; /* bit N: the Nth brings its own events */
    struct arena arena;
};

/* Some of the steps. */
struct step_subset {
    const struct shrink_input *input;
    const bool *kept; /* for each step; NULL for all */
    bool stretches;   /* what is left of a hold between two records lasts as long as a whole one */
};

/* Takes every action, and the guess's records but for closing events. A pause is only records and waits,
 * unless `places_pauses`. Free the input even if this fails. */
MUST_USE bool shrink_input_load(struct shrink_input *input, struct recorded_steps *recorded_steps,
                                const struct first_guesses *guesses, enum guess guess, bool places_pauses,
                                struct error *error);
void shrink_input_free(struct shrink_input *input);

#endif
