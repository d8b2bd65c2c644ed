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

/* The notes that one thread gathers, to be added together. Zeroed, it is empty. */
struct dedup_run {
    struct buffer notes;               /* in the order of the records */
    struct buffer sorted;              /* by bucket */
    uint32_t bytes[HASH_BUCKET_COUNT]; /* of each bucket's */
    uint32_t counts[HASH_BUCKET_COUNT];
};

enum {
    /* A note is the key's hash, one byte for the length of the rest, and the rest. */
    DEDUP_NOTE_HEAD_BYTES = sizeof(struct hash) + 1,
    DEDUP_NOTE_BYTES_MAX = DEDUP_NOTE_HEAD_BYTES + 5 * PUT_INTEGER_MAX + PUT_DECIMAL_MAX
};

ALWAYS_INLINE void dedup_note(struct dedup_run *run, const struct dedup *rule, const struct dedup_note *note)
{
    char *head = buffer_reserve(&run->notes, DEDUP_NOTE_BYTES_MAX);
    char *rest = head + DEDUP_NOTE_HEAD_BYTES;
    char *end = put_decimal(put_unsigned(rest, note->index << 1 | note->filtered), *note->version);
    end = rule->within_ms > 0 ? put_signed(end, note->stream_time_ms) : end;
    if (note->stamp != NULL) {
        end = put_unsigned(end, (uint64_t)note->operation << 1 | note->stamp->is_unique);
        end = put_unsigned(put_signed(end, note->stamp->time_ms), note->stamp->identity);
    }
    memcpy(head, &note->key.low, sizeof note->key.low);
    rest[-1] = (char)(end - rest);
    memcpy(head + sizeof note->key.low, &note->key.high, sizeof note->key.high);
    pack_end(&run->notes, end);
}

/* After its last note, on the same thread. */
void dedup_run_sort(struct dedup_run *run);
void dedup_run_release(struct dedup_run *run);

/* Adds the notes of a sorted run. Runs must come in order. `stream_time_ms` is the greatest event
 * time of the runs before. */
MUST_USE bool dedup_add_run(struct hash_buckets *occurrences, const struct dedup_run *run,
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
