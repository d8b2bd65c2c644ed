/* Decides which copy of each event counts. Sightings are spread over buckets by the 128-bit hash of their
 * key, and each bucket is settled alone, so the table in use is small and the rest can wait on disk. */
#ifndef PARITY_DEDUP_H
#define PARITY_DEDUP_H

#include "base/spool.h"
#include "spec/contract.h"

enum copy_role {
    COPY_ONLY,       /* no other record has its key */
    COPY_FORGOTTEN,  /* counts anew, since its key was last remembered longer ago than dedup.within */
    COPY_KEPT,       /* counts, and has copies */
    COPY_CORRECTS,   /* counts, in place of another version */
    COPY_REMOVED,    /* a copy of the one that counts */
    COPY_SUPERSEDED, /* another version than the one that counts */
};

struct deduplicator;

struct deduplicator *deduplicator_new(const struct dedup *rule, struct spool_pool *pool);
void deduplicator_free(struct deduplicator *deduplicator);

/* `version` is the rank under keep: highest, and tells versions apart under keep: last. `clock_ms` is the
 * greatest event time so far, by which dedup.within is measured. Ordinals must go up. */
MUST_USE bool deduplicator_add(struct deduplicator *deduplicator, int64_t ordinal, struct span key,
                               struct decimal version, int64_t clock_ms, struct error *error);

/* Sets roles[ordinal] for every record that has copies. */
MUST_USE bool deduplicator_settle(struct deduplicator *deduplicator, uint8_t *roles, struct error *error);

#endif
