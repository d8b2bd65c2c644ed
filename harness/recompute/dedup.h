/* Decides which record counts, of those with the same dedup key. The occurrences of the keys are spread over
 * buckets by the 128-bit hash of their key, and each bucket is settled alone, so the table in use is small
 * and the rest can wait on disk. */
#ifndef RECOMPUTE_DEDUP_H
#define RECOMPUTE_DEDUP_H

#include "base/hash_buckets.h"
#include "events/row_change.h"
#include "spec/contract.h"

enum dedup_role {
    DEDUP_UNIQUE,     /* no other record has its key */
    DEDUP_FORGOTTEN,  /* counts again, since its key was last remembered longer ago than dedup.within */
    DEDUP_KEPT,       /* counts, and has duplicates */
    DEDUP_CORRECTS,   /* counts, in place of another version */
    DEDUP_REMOVED,    /* the same version as the one that counts, or a change that was sent again */
    DEDUP_SUPERSEDED, /* another version than the one that counts */
    DEDUP_DELETED,    /* in a change stream, a version that a delete or a truncate removed */
};

/* One record's key, as a thread notes it for a run of records. */
struct dedup_note {
    size_t index; /* within the run */
    struct hash key;
    const struct decimal *version; /* the rank under keep: highest; tells versions apart under keep: last */
    int64_t stream_time_ms; /* the greatest event time of the run so far, by which dedup.within is measured */
    bool filtered;
    enum operation operation;
    const struct change_stamp *stamp; /* in a change stream; else NULL */
};

void dedup_note(struct hash_buckets_run *run, const struct dedup *rule, const struct dedup_note *note);

/* Adds the notes of a run, and empties it. Runs must come in order. `stream_time_ms` is the greatest event
 * time of the runs before. */
MUST_USE bool dedup_add_run(struct hash_buckets *occurrences, struct hash_buckets_run *run,
                            int64_t first_ordinal, int64_t stream_time_ms, struct error *error);

#define REPLACEMENT_ORDINAL_MAX ((UINT64_C(1) << 63) - 1)

/* What became of a version of a row. */
struct replacement {
    uint64_t ordinal : 63;    /* of the change that replaced or removed it; 0 if none did */
    uint64_t is_disputed : 1; /* its stamp and that of its neighbour contradict their order of arrival */
};

struct truncates {
    struct truncate {
        int64_t ordinal;
        struct change_stamp stamp;
    } * items;
    size_t count, capacity;
};

struct dedup_outcome {
    uint8_t *roles;     /* by ordinal; set for every record that has duplicates */
    int64_t removed[2]; /* duplicates and versions that do not count, by whether they were filtered */
    /* For a change stream; else NULL. */
    struct replacement *replacements; /* by ordinal */
    struct truncates *truncates;
};

/* Empties the occurrences. */
MUST_USE bool dedup_settle(struct hash_buckets *occurrences, const struct dedup *rule, size_t threads,
                           struct dedup_outcome *outcome, struct error *error);

#endif
