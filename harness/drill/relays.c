#include "drill/relays.h"

#include "kafka/consumer.h"

enum {
    RECORDS_AT_ONCE = 1 << 20
};

struct relays {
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

bool relays_is_named_for(const char *topic, const char *group)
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

static size_t index_of(const struct relays *relays, const char *topic, int32_t partition)
{
    size_t i = 0;
    while (relays->marks[i].partition != partition || strcmp(relays->marks[i].topic, topic) != 0) {
        i++;
    }
    return i;
}

static bool on_record(void *context, const char *topic, const struct record *record, struct error *error)
{
    (void)error;
    struct relays *relays = context;
    size_t i = index_of(relays, topic, record->partition);
    relays->record_ends[i].offset = record->offset + 1;
    relays->read[i].offset = record->offset + 1;
    return true;
}

static void on_end(void *context, const struct position *end)
{
    struct relays *relays = context;
    relays->read[index_of(relays, end->topic, end->partition)].offset = end->offset;
}

/* Kafka Streams deletes from a relay what it has committed. */
static void on_gap(void *context, const struct position *gap)
{
    (void)context;
    (void)gap;
}

static bool list_partitions(struct relays *relays, const char *group, struct error *error)
{
    struct topic_request *all = NULL;
    size_t all_count = 0;
    if (!admin_list_topics(relays->admin, &relays->arena, &all, &all_count, error)) {
        return false;
    }
    LIST(struct position) positions = {0};
    relays->names.items = arena_new(&relays->arena, all_count, sizeof *relays->names.items);
    for (size_t i = 0; i < all_count; i++) {
        if (relays_is_named_for(all[i].name, group)) {
            relays->names.items[relays->names.count++] = all[i].name;
            for (int32_t partition = 0; partition < all[i].partitions; partition++) {
                LIST_PUSH(positions, (struct position){all[i].name, partition, 0});
            }
        }
    }
    relays->count = positions.count;
    struct position **lists[] = {&relays->marks, &relays->committed, &relays->read, &relays->record_ends};
    for (size_t i = 0; i < COUNT_OF(lists) && positions.count > 0; i++) {
        *lists[i] = arena_copy(&relays->arena, positions.items, positions.count, sizeof *positions.items);
    }
    free(positions.items);
    return true;
}

static bool start_reading(struct relays *relays, const struct settings *settings, struct error *error)
{
    const struct consumer_options options = {
        .context = relays, .on_record = on_record, .on_end = on_end, .on_gap = on_gap};
    if (!admin_offsets(relays->admin, OFFSETS_START, relays->read, relays->count, error) ||
        !admin_offsets(relays->admin, OFFSETS_COMMITTED, relays->committed, relays->count, error)) {
        return false;
    }
    for (size_t i = 0; i < relays->count; i++) {
        relays->read[i].offset = GREATER(relays->read[i].offset, relays->committed[i].offset);
    }
    return consumer_new(&relays->consumer, settings, &options, error) &&
           consumer_assign(relays->consumer, relays->read, relays->count, error);
}

bool relays_new(struct relays **out, const struct topics *topics, const struct settings *settings,
                struct admin *admin, struct error *error)
{
    struct relays *relays = memory_new(1, sizeof *relays);
    relays->admin = admin;
    relays->surely_read = topics->group_is_unique;
    if (!list_partitions(relays, topics->group, error) ||
        (relays->count > 0 && !start_reading(relays, settings, error))) {
        relays_free(relays);
        return false;
    }
    *out = relays;
    return true;
}

void relays_free(struct relays *relays)
{
    if (relays != NULL) {
        consumer_free(relays->consumer);
        arena_free(&relays->arena);
        free(relays);
    }
}

struct text_list relays_names(const struct relays *relays)
{
    return relays->names;
}

bool relays_mark(struct relays *relays, struct error *error)
{
    /* Not the stable offset: the group may hear that a transaction has ended before a relay does. */
    return admin_offsets(relays->admin, OFFSETS_END, relays->marks, relays->count, error);
}

static bool is_read_by_group(const struct relays *relays, const char *topic)
{
    bool is_read = relays->surely_read;
    for (size_t i = 0; !is_read && i < relays->count; i++) {
        is_read = relays->committed[i].topic == topic && relays->committed[i].offset != OFFSET_NONE;
    }
    return is_read;
}

bool relays_find_lagging(struct relays *relays, int64_t slack, const struct position **lagging,
                         struct error *error)
{
    if (!consumer_poll(relays->consumer, 0, RECORDS_AT_ONCE, NULL, error) ||
        !admin_offsets(relays->admin, OFFSETS_COMMITTED, relays->committed, relays->count, error)) {
        return false;
    }
    *lagging = NULL;
    for (size_t i = 0; *lagging == NULL && i < relays->count; i++) {
        const struct position *mark = &relays->marks[i];
        int64_t taken = GREATER(relays->committed[i].offset, 0) + slack;
        bool has_all = taken >= mark->offset ||
                       (relays->read[i].offset >= mark->offset && taken >= relays->record_ends[i].offset);
        *lagging = has_all || !is_read_by_group(relays, mark->topic) ? NULL : mark;
    }
    return true;
}
