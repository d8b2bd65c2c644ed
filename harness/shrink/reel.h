/* The part of a tape that is being cut down, in memory, and in the terms of a script.
 *
 * Actions stand or fall in knots: all the waits of one hold, a crash with the wait before it, the two ends of
 * a fault. Half a hold would be a race with the pipeline's idle timeout. */
#ifndef SHRINK_REEL_H
#define SHRINK_REEL_H

#include "drill/tape.h"
#include "shrink/aim.h"

enum {
    REEL_SENDS_MAX = 300000,
    REEL_BYTES_MAX = 128 << 20
};

enum cue_kind {
    CUE_SEND,
    CUE_SYNC,
    CUE_WAIT,
    CUE_KILL,
    CUE_STOP,
    CUE_BEGIN, /* of a fault that the script places, since its records alone would not make it again */
    CUE_END
};

struct cue {
    enum cue_kind kind;
    int64_t argument;     /* a wait's milliseconds, or a fault's index */
    size_t knot;          /* from 1; 0 for a send or a sync */
    uint64_t faults;      /* bit N: it is the doing of the Nth fault */
    struct record record; /* has a timestamp only where that may matter */
    int64_t event_time_ms;
    bool counts;
};

/* A zeroed reel is empty. */
struct reel {
    LIST(struct cue) cues;
    size_t sends;
    size_t knot_count;
    int64_t longest_hold_ms;
    bool overflows; /* the guess is past a limit, and the reel is of no use */
    /* For each placed fault: where it needs an event that counts, or PARTITION_NONE for anywhere. */
    int32_t needs_partition[FAULTS_MAX];
    uint64_t needs_nothing; /* bit N: the Nth brings its own events */
    struct arena arena;
};

/* Some of a reel's cues. */
struct cut {
    const struct reel *reel;
    const bool *kept;
    bool stretches; /* what is left of a hold between two records lasts as long as a whole one */
};

/* Takes every action, and the guess's records but for closing events. A pause is only records and waits,
 * unless `places_pauses`. Free the reel even if this fails. */
MUST_USE bool reel_load(struct reel *reel, struct tape *tape, const struct aim *aim, enum guess guess,
                        bool places_pauses, struct error *error);
void reel_free(struct reel *reel);

size_t cut_count(struct cut cut, enum cue_kind kind);

#endif
