#include "drill/repartition_topics.h"

#include "kafka/consumer.h"

enum {
    RECORDS_AT_ONCE = 1 << 20
};

struct repartition_topics {
    struct admin *admin;
    struct consumer *consumer;
    struct text_list names;
    /* Another application's name may begin with our group's, unless we made that up. */
    bool surely_read;
    /* Four alike, with each topic's partitions together. */
    struct position *marks;
    struct position *committed;
    struct position *read;        /* how far we have read */
    struct position *record_ends; /* past the last record that we have read */
    size_t count;
    struct arena arena;
};

static bool take_prefix(struct span *rest, const char *prefix)
{
    bool starts = span_starts(*rest, prefix);
    *rest = starts ? span_after(*rest, strlen(prefix)) : *rest;
    return starts;
}

bool repartition_topics_is_named_for(const char *topic, const char *group)
{
    static const char suffix[] = "-repartition";
    struct span quix = {topic, strlen(topic)};
    if (take_prefix(&quix, "repartition__") && take_prefix(&quix, group) && take_prefix(&quix, "--")) {
        return true;
    }
    struct span streams = {topic, strlen(topic)};
    return take_prefix(&streams, group) && take_prefix(&streams, "-") && streams.length > strlen(suffix) &&
           strcmp(topic + strlen(topic) - strlen(suffix), suffix) == 0;
}

static size_t index_of(const struct repartition_topics *repartitions, const char *topic, int32_t partition)
{
    size_t i = 0;
    while (repartitions->marks[i].partition != partition ||
           strcmp(repartitions->marks[i].topic, topic) != 0) {
        i++;
    }
    return i;
}

static bool on_record(void *context, const char *topic, const struct record *record, struct error *error)
{
    (void)error;
    struct repartition_topics *repartitions = context;
    size_t i = index_of(repartitions, topic, record->partition);
    repartitions->record_ends[i].offset = record->offset + 1;
    repartitions->read[i].offset = record->offset + 1;
    return true;
}

static void on_end(void *context, const struct position *end)
{
    struct repartition_topics *repartitions = context;
    repartitions->read[index_of(repartitions, end->topic, end->partition)].offset = end->offset;
}

/* Those of the topics that are named for the group; of all, if it is NULL. */
static void list_partitions(struct repartition_topics *repartitions, const struct topic_request *all,
                            size_t all_count, const char *group)
{
    LIST(struct position) positions = {0};
    repartitions->names.items = arena_new(&repartitions->arena, all_count, sizeof *repartitions->names.items);
    for (size_t i = 0; i < all_count; i++) {
        if (group == NULL || repartition_topics_is_named_for(all[i].name, group)) {
            repartitions->names.items[repartitions->names.count++] = all[i].name;
            for (int32_t partition = 0; partition < all[i].partitions; partition++) {
                LIST_PUSH(positions, (struct position){all[i].name, partition, 0});
            }
        }
    }
    repartitions->count = positions.count;
    struct position **lists[] = {&repartitions->marks, &repartitions->committed, &repartitions->read,
                                 &repartitions->record_ends};
    for (size_t i = 0; i < COUNT_OF(lists) && positions.count > 0; i++) {
        *lists[i] =
            arena_copy(&repartitions->arena, positions.items, positions.count, sizeof *positions.items);
    }
    free(positions.items);
}

static bool start_reading(struct repartition_topics *repartitions, const struct settings *settings,
                          struct error *error)
{
    /* Kafka Streams deletes from a repartition topic what it has committed. */
    const struct consumer_options options = {
        .context = repartitions, .on_record = on_record, .on_end = on_end, .on_gap = consumer_ignore_gap};
    if (!admin_offsets(repartitions->admin, OFFSETS_START, repartitions->read, repartitions->count, error) ||
        !admin_offsets(repartitions->admin, OFFSETS_COMMITTED, repartitions->committed, repartitions->count,
                       error)) {
        return false;
    }
    for (size_t i = 0; i < repartitions->count; i++) {
        repartitions->read[i].offset =
            GREATER(repartitions->read[i].offset, repartitions->committed[i].offset);
    }
    return consumer_new(&repartitions->consumer, settings, &options, error) &&
           consumer_assign(repartitions->consumer, repartitions->read, repartitions->count, error);
}

static bool open_topics(struct repartition_topics **out, const struct topics *topics, bool of_chain,
                        const struct settings *settings, struct admin *admin, struct error *error)
{
    struct repartition_topics *repartitions = memory_new(1, sizeof *repartitions);
    struct topic_request *all = &(struct topic_request){topics->items[0].name, topics->items[0].partitions};
    size_t count = 1;
    repartitions->admin = admin;
    repartitions->surely_read = of_chain || topics->group_is_unique;
    bool ok = of_chain || admin_list_topics(admin, &repartitions->arena, &all, &count, error);
    if (ok) {
        list_partitions(repartitions, all, count, of_chain ? NULL : topics->group);
    }
    if (!ok || (repartitions->count > 0 && !start_reading(repartitions, settings, error))) {
        repartition_topics_free(repartitions);
        return false;
    }
    *out = repartitions;
    return true;
}

bool repartition_topics_new(struct repartition_topics **out, const struct topics *topics,
                            const struct settings *settings, struct admin *admin, struct error *error)
{
    return open_topics(out, topics, false, settings, admin, error);
}

bool repartition_topics_of_chain(struct repartition_topics **out, const struct topics *job,
                                 const struct settings *settings, struct admin *admin, struct error *error)
{
    return open_topics(out, job, true, settings, admin, error);
}

void repartition_topics_free(struct repartition_topics *repartitions)
{
    if (repartitions != NULL) {
        consumer_free(repartitions->consumer);
        arena_free(&repartitions->arena);
        free(repartitions);
    }
}

struct text_list repartition_topics_names(const struct repartition_topics *repartitions)
{
    return repartitions->names;
}

bool repartition_topics_mark(struct repartition_topics *repartitions, struct error *error)
{
    /* Not the stable offset: the group may hear that a transaction has ended before a repartition topic
     * does. */
    return admin_offsets(repartitions->admin, OFFSETS_END, repartitions->marks, repartitions->count, error);
}

static bool is_read_by_group(const struct repartition_topics *repartitions, const char *topic)
{
    bool is_read = repartitions->surely_read;
    for (size_t i = 0; !is_read && i < repartitions->count; i++) {
        is_read =
            repartitions->committed[i].topic == topic && repartitions->committed[i].offset != OFFSET_NONE;
    }
    return is_read;
}

bool repartition_topics_find_lagging(struct repartition_topics *repartitions, int64_t slack,
                                     const struct position **lagging, struct error *error)
{
    if (!consumer_poll(repartitions->consumer, 0, RECORDS_AT_ONCE, NULL, error) ||
        !admin_offsets(repartitions->admin, OFFSETS_COMMITTED, repartitions->committed, repartitions->count,
                       error)) {
        return false;
    }
    *lagging = NULL;
    for (size_t i = 0; *lagging == NULL && i < repartitions->count; i++) {
        const struct position *mark = &repartitions->marks[i];
        int64_t taken = GREATER(repartitions->committed[i].offset, 0) + slack;
        bool has_all = taken >= mark->offset || (repartitions->read[i].offset >= mark->offset &&
                                                 taken >= repartitions->record_ends[i].offset);
        *lagging = has_all || !is_read_by_group(repartitions, mark->topic) ? NULL : mark;
    }
    return true;
}

bool repartition_topics_have_commits(const struct repartition_topics *repartitions)
{
    bool have = false;
    for (size_t i = 0; i < repartitions->count; i++) {
        have |= repartitions->committed[i].offset != OFFSET_NONE;
    }
    return have;
}
