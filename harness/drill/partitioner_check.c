#include "drill/partitioner_check.h"

#include "base/clock.h"
#include "base/interner.h"
#include "drill/drill_state.h"
#include "kafka/consumer.h"
#include "kafka/partitioner.h"

enum {
    POLL_MS = 20,
    RECORDS_PER_PARTITION = 100,
    /* Fewer keys that are placed in some other way may fit a partitioner by chance. */
    CHANCE_MAX_ONE_IN = 1000
};

static const struct {
    enum partitioner partitioner;
    const char *name;
} known_partitioners[] = {{PARTITIONER_MURMUR2, "murmur2"},
                          {PARTITIONER_CONSISTENT_RANDOM, "consistent_random"},
                          {PARTITIONER_FNV1A, "fnv1a"}};

struct key_sample {
    enum partitioner ours;
    int32_t partition_count;
    struct interner keys, partitions_read;
    bool differs_from_ours;
    bool differs[COUNT_OF(known_partitioners)];
};

static void take_end(void *context, const struct position *end)
{
    struct key_sample *sample = context;
    (void)interner_add(&sample->partitions_read,
                       (struct span){(const char *)&end->partition, sizeof end->partition});
}

static bool take_record(void *context, const char *topic, const struct record *record, struct error *error)
{
    (void)topic;
    (void)error;
    struct key_sample *sample = context;
    /* An earlier drill's records say nothing of the real producers. */
    if (record->key.length == 0 || record_header(record, span_of(DRILL_MARKER_HEADER)).data != NULL) {
        return true;
    }
    (void)interner_add(&sample->keys, record->key);
    sample->differs_from_ours |=
        partitioner_place(sample->ours, record->key, sample->partition_count) != record->partition;
    for (size_t i = 0; i < COUNT_OF(known_partitioners); i++) {
        sample->differs[i] |= partitioner_place(known_partitioners[i].partitioner, record->key,
                                                sample->partition_count) != record->partition;
    }
    return true;
}

static bool read_sample(struct key_sample *sample, const struct topics *topics, size_t index,
                        struct cluster *cluster, struct admin *admin, struct error *error)
{
    struct arena arena = {0};
    size_t count = 0;
    struct position *starts = topics_positions(topics, index, index + 1, &arena, &count);
    struct consumer *consumer = NULL;
    const struct consumer_options options = {
        .context = sample, .on_record = take_record, .on_end = take_end, .on_gap = consumer_ignore_gap};
    bool ok = admin_offsets(admin, OFFSETS_STABLE, starts, count, error);
    for (size_t i = 0; i < count; i++) {
        starts[i].offset = GREATER(starts[i].offset - RECORDS_PER_PARTITION, 0);
    }
    ok = ok && consumer_new(&consumer, cluster_settings(cluster), &options, error) &&
         consumer_assign(consumer, starts, count, error);
    for (int64_t deadline_ms = clock_steady_ms() + ADMIN_TIMEOUT_MS;
         ok && interner_count(&sample->partitions_read) < count && clock_steady_ms() < deadline_ms;) {
        ok = clock_check(error) && consumer_poll(consumer, POLL_MS, RECORDS_PER_PARTITION, NULL, error);
    }
    consumer_free(consumer);
    arena_free(&arena);
    return ok;
}

bool partitioner_check(const struct topics *topics, size_t index, enum partitioner partitioner,
                       struct cluster *cluster, struct admin *admin, struct buffer *notes,
                       struct error *error)
{
    const struct topic *input = &topics->items[index];
    struct key_sample sample = {partitioner, input->partitions};
    bool ok = read_sample(&sample, topics, index, cluster, admin, error);
    int64_t one_in = 1;
    for (size_t i = 0; i < interner_count(&sample.keys) && one_in < CHANCE_MAX_ONE_IN; i++) {
        one_in *= input->partitions;
    }
    for (size_t i = 0;
         ok && sample.differs_from_ours && one_in >= CHANCE_MAX_ONE_IN && i < COUNT_OF(known_partitioners);
         i++) {
        ok = sample.differs[i] ||
             error_set(error,
                       "the producers of the topic '%s' place keys by %s, so the drill would put a key on a "
                       "second partition; set `partitioner: %s` in the pipeline file",
                       input->name, known_partitioners[i].name, known_partitioners[i].name);
    }
    if (ok && sample.differs_from_ours) {
        buffer_printf(
            notes,
            "some keys on %s are not where the drill's `partitioner` puts them, so a key may land on a "
            "second partition\n",
            input->name);
    }
    interner_free(&sample.keys);
    interner_free(&sample.partitions_read);
    return ok;
}
