#include "parity/dedup.h"

#include <xxhash.h>

enum {
    BUCKET_COUNT = 256
};

struct bucket {
    struct spool spool;
    int64_t last_ordinal;
    size_t count;
};

struct deduplicator {
    const struct dedup *rule;
    struct bucket buckets[BUCKET_COUNT];
};

struct sighting {
    struct decimal version;
    XXH128_hash_t hash;
    int64_t ordinal;
    int64_t clock_ms;
    uint32_t first; /* the sighting from which its key has been remembered */
    uint32_t kept;  /* in a first sighting: the one that counts so far */
    bool forgotten;
};

struct deduplicator *deduplicator_new(const struct dedup *rule, struct spool_pool *pool)
{
    struct deduplicator *deduplicator = memory_new(1, sizeof *deduplicator);
    deduplicator->rule = rule;
    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        deduplicator->buckets[i].spool.pool = pool;
    }
    return deduplicator;
}

void deduplicator_free(struct deduplicator *deduplicator)
{
    for (size_t i = 0; deduplicator != NULL && i < BUCKET_COUNT; i++) {
        spool_clear(&deduplicator->buckets[i].spool);
    }
    free(deduplicator);
}

bool deduplicator_add(struct deduplicator *deduplicator, int64_t ordinal, struct span key,
                      struct decimal version, int64_t clock_ms, struct error *error)
{
    XXH128_hash_t hash = XXH3_128bits(key.data, key.length);
    struct bucket *bucket = &deduplicator->buckets[hash.high64 % BUCKET_COUNT];
    buffer_add(&bucket->spool.open, (struct span){(const char *)&hash, sizeof hash});
    pack_delta(&bucket->spool.open, ordinal, &bucket->last_ordinal);
    pack_decimal(&bucket->spool.open, version);
    pack_signed(&bucket->spool.open, deduplicator->rule->within_ms > 0 ? clock_ms : 0);
    bucket->count++;
    return spool_end_row(&bucket->spool, error);
}

/* A null version is below every other. */
static int compare_versions(struct decimal a, struct decimal b)
{
    return decimal_is_null(a) || decimal_is_null(b) ? decimal_is_null(b) - decimal_is_null(a)
                                                    : decimal_compare(a, b);
}

/* Slots hold the index, plus one, of each key's latest first sighting. */
static void place(const struct dedup *rule, struct sighting *sightings, uint32_t index, uint32_t *slots,
                  size_t mask)
{
    struct sighting *sighting = &sightings[index];
    size_t at = sighting->hash.low64 & mask;
    while (slots[at] != 0 && !XXH128_isEqual(sightings[slots[at] - 1].hash, sighting->hash)) {
        at = (at + 1) & mask;
    }
    if (slots[at] == 0 || sighting->clock_ms - sightings[slots[at] - 1].clock_ms > rule->within_ms) {
        sighting->forgotten = slots[at] != 0;
        slots[at] = index + 1;
        sighting->first = sighting->kept = index;
        return;
    }
    sighting->first = slots[at] - 1;
    struct sighting *first = &sightings[sighting->first];
    if (rule->keep == KEEP_LAST ||
        (rule->keep == KEEP_HIGHEST &&
         compare_versions(sighting->version, sightings[first->kept].version) > 0)) {
        first->kept = index;
    }
}

static bool settle_bucket(const struct dedup *rule, struct bucket *bucket, uint8_t *roles,
                          struct error *error)
{
    size_t slot_count = 16;
    while (slot_count < bucket->count * 2) {
        slot_count *= 2;
    }
    uint32_t *slots = memory_new(slot_count, sizeof *slots);
    struct sighting *sightings = memory_new(bucket->count, sizeof *sightings);
    struct spool_reader reader = {.spool = &bucket->spool};
    enum read_result result;
    int64_t ordinal = 0;
    uint32_t count = 0;
    for (; (result = spool_next_row(&reader, error)) == READ_OK; count++) {
        memcpy(&sightings[count].hash, reader.in.at, sizeof sightings->hash);
        reader.in.at += sizeof sightings->hash;
        sightings[count].ordinal = unpack_delta(&reader.in, &ordinal);
        sightings[count].version = unpack_decimal(&reader.in);
        sightings[count].clock_ms = unpack_signed(&reader.in);
        place(rule, sightings, count, slots, slot_count - 1);
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct sighting *kept = &sightings[sightings[sightings[i].first].kept];
        if (sightings[i].forgotten && kept == &sightings[i]) {
            roles[kept->ordinal] = COPY_FORGOTTEN;
        } else if (kept != &sightings[i]) {
            bool same = compare_versions(sightings[i].version, kept->version) == 0;
            roles[sightings[i].ordinal] = same ? COPY_REMOVED : COPY_SUPERSEDED;
            roles[kept->ordinal] = same && roles[kept->ordinal] != COPY_CORRECTS ? COPY_KEPT : COPY_CORRECTS;
        }
    }
    spool_reader_close(&reader);
    spool_clear(&bucket->spool);
    free(sightings);
    free(slots);
    return result == READ_END;
}

bool deduplicator_settle(struct deduplicator *deduplicator, uint8_t *roles, struct error *error)
{
    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        if (!settle_bucket(deduplicator->rule, &deduplicator->buckets[i], roles, error)) {
            return false;
        }
    }
    return true;
}
