#include "capture/topics.h"

#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "packet/facts.h"

static const char *invent_prefix(struct arena *arena)
{
    uint64_t bits = 0;
    if (getrandom(&bits, sizeof bits, 0) != (ssize_t)sizeof bits) {
        bits = random_mix((uint64_t)clock_wall_ms() << 22 | (uint64_t)getpid());
    }
    return arena_printf(arena, "paritydrill-%012" PRIx64, bits >> 16);
}

/* A number for a metric, since Kafka takes two names for one if they differ only in '.' and '_'. */
static const char *invent_suffix(struct topics *topics, size_t index)
{
    if (index < topics->input_count) {
        return topics->input_count > 1 ? arena_printf(&topics->arena, "input-%zu", index + 1) : "input";
    }
    if (index >= topics_first_results(topics)) {
        return arena_printf(&topics->arena, "results-%zu", index - topics_first_results(topics) + 1);
    }
    return index == topics_late(topics) ? "late" : "dead-letter";
}

static struct topic results_topic(struct arena *arena, const char *metric, const struct layout *layout)
{
    return (struct topic){layout->topic, arena_printf(arena, STREAM_RESULTS "%s", metric),
                          arena_printf(arena, "results.%s.topic", metric),
                          .polled = layout_is_polled(layout)};
}

static void name_chain(struct topics *topics, const struct pipeline *pipeline)
{
    topics->chain = arena_new(&topics->arena, pipeline->chain_count, sizeof *topics->chain);
    topics->chain_count = pipeline->chain_count;
    for (size_t i = 0; i < pipeline->chain_count; i++) {
        const struct chained_job *job = &pipeline->chain[i];
        const char *invented = topics->prefix != NULL
                                   ? arena_printf(&topics->arena, "%s-chain-%zu", topics->prefix, i + 1)
                                   : NULL;
        const struct topic topic = {job->topic != NULL ? job->topic : invented,
                                    .key = arena_printf(&topics->arena, "chain.%s.topic", job->name),
                                    .unique = job->topic == NULL && invented != NULL};
        /* With a prefix of its own, no repartition topic of its is taken for the first job's. */
        const char *prefix = job->group == NULL && invented != NULL ? invent_prefix(&topics->arena) : NULL;
        topics->chain[i] = (struct topics){
            arena_copy(&topics->arena, &topic, 1, sizeof topic),  1,
            .group = prefix != NULL ? prefix : job->group,        .group_is_unique = prefix != NULL,
            .pipeline_is_attached = topics->pipeline_is_attached, .prefix = prefix};
    }
}

void topics_name(struct topics *topics, const struct setup *setup, bool invent)
{
    const struct pipeline *pipeline = setup->pipeline;
    const struct contract *contract = setup->contract;
    *topics = (struct topics){.input_count = contract->input_count,
                              .group = pipeline->group,
                              .pipeline_is_attached = pipeline_is_attached(pipeline)};
    struct arena *arena = &topics->arena;
    size_t first_results = topics_first_results(topics);
    topics->count = first_results + contract->metric_count + setup->undrilled_count;
    topics->items = arena_new(arena, topics->count, sizeof *topics->items);
    for (size_t i = 0; i < contract->input_count; i++) {
        const struct input *input = &contract->inputs[i];
        topics->items[i] = (struct topic){
            pipeline->input_topics[i], STREAM_INPUT,
            input->is_one_of_several ? arena_printf(arena, "topics.input.%s", input->name) : "topics.input",
            input->prefix};
    }
    topics->items[topics_dead_letter(topics)] =
        (struct topic){pipeline->dead_letter_topic, STREAM_DEAD_LETTER, "topics.dead_letter"};
    topics->items[topics_late(topics)] = (struct topic){pipeline->late_topic, STREAM_LATE, "topics.late"};
    for (size_t i = 0; i < contract->metric_count; i++) {
        topics->items[first_results + i] =
            results_topic(arena, contract->metrics[i].name, &pipeline->results[i]);
    }
    for (size_t i = 0; i < setup->undrilled_count; i++) {
        topics->items[first_results + contract->metric_count + i] =
            results_topic(arena, setup->undrilled[i].name, &setup->undrilled[i].layout);
    }
    if (!invent) {
        name_chain(topics, pipeline);
        return;
    }
    const char *prefix = invent_prefix(arena);
    for (size_t i = 0; i < topics->count; i++) {
        struct topic *topic = &topics->items[i];
        topic->unique = topic->name == NULL && !topic->polled;
        if (topic->unique) {
            topic->name = arena_printf(arena, "%s-%s", prefix, invent_suffix(topics, i));
        }
    }
    topics->prefix = prefix;
    topics->group_is_unique = topics->group == NULL;
    topics->group = topics->group_is_unique ? prefix : topics->group;
    name_chain(topics, pipeline);
}

void topics_free(struct topics *topics)
{
    for (size_t i = 0; i < topics->chain_count; i++) {
        topics_free(&topics->chain[i]);
    }
    arena_free(&topics->arena);
    *topics = (struct topics){0};
}

int topics_find_input(const struct topics *topics, const char *name)
{
    for (size_t i = 0; i < topics->input_count; i++) {
        if (topics->items[i].name != NULL && strcmp(topics->items[i].name, name) == 0) {
            return (int)i;
        }
    }
    return -1;
}

bool topics_check_named(const struct topics *topics, size_t first, size_t end, struct error *error)
{
    for (size_t i = first; i < end; i++) {
        if (topics->items[i].name == NULL && !topics->items[i].polled && i != topics_dead_letter(topics) &&
            i != topics_late(topics)) {
            return error_set(
                error, "the pipeline file must set %s, so that the topic of a running pipeline can be found",
                topics->items[i].key);
        }
    }
    return true;
}

bool topics_check_present(const struct topics *topics, size_t first, size_t end, struct error *error)
{
    for (size_t i = first; i < end; i++) {
        const struct topic *topic = &topics->items[i];
        if (topic->name != NULL && topic->partitions == 0) {
            return error_set(error, "the cluster has no topic '%s', which the pipeline file gives as %s",
                             topic->name, topic->key);
        }
    }
    return true;
}

bool topics_look_up(struct topics *topics, struct cluster *cluster, struct admin *admin, struct error *error)
{
    for (size_t i = 0; i < topics->count; i++) {
        struct topic *topic = &topics->items[i];
        if (topic->name == NULL || topic->unique) {
            continue;
        }
        if (i >= topics->input_count && topics_find_input(topics, topic->name) >= 0) {
            return error_set(error, "%s names the input topic, '%s'", topic->key, topic->name);
        }
        if (!cluster_count_partitions(cluster, admin, topic->name, &topic->partitions, error)) {
            return false;
        }
    }
    return true;
}

static bool is_allowed(const struct topic *topic, const struct permissions *permissions)
{
    bool allowed = topic->partitions == 0 || permissions->any_topic;
    for (size_t i = 0; !allowed && i < permissions->topics.count; i++) {
        allowed = strcmp(permissions->topics.items[i], topic->name) == 0;
    }
    return allowed;
}

static bool check_input(const struct topic *input, int32_t wanted, const struct intent *intent,
                        const struct permissions *permissions, struct error *error)
{
    if (input->partitions == 0) {
        return true;
    }
    if (!is_allowed(input, permissions)) {
        return error_set(
            error,
            "the topic '%s' exists and is not this run's own; to send events to it, pass --allow-topic %s",
            input->name, input->name);
    }
    if (intent->irreversible_fault != NULL && !permissions->irreversible) {
        return error_set(error,
                         "what the fault %s sends cannot be taken back from the topic '%s'; to send it all "
                         "the same, pass --allow-irreversible",
                         intent->irreversible_fault, input->name);
    }
    if (input->partitions < wanted) {
        return error_set(error,
                         "the topic '%s' has only %" PRId32 " of the scenario's %" PRId32
                         " partitions; pass --set traffic.partitions=%" PRId32,
                         input->name, input->partitions, wanted, input->partitions);
    }
    return true;
}

bool topics_check_writable(const struct topics *topics, const struct intent *intent,
                           const struct permissions *permissions, struct error *error)
{
    for (size_t i = 0; i < topics->input_count; i++) {
        if (!check_input(&topics->items[i], intent->partitions[i], intent, permissions, error)) {
            return false;
        }
    }
    for (size_t i = topics->input_count; i < topics->count && !topics->pipeline_is_attached; i++) {
        const struct topic *topic = &topics->items[i];
        if (!is_allowed(topic, permissions)) {
            return error_set(error,
                             "the topic '%s' (%s) exists and is not this run's own; to start a pipeline that "
                             "writes to it, pass --allow-topic %s",
                             topic->name, topic->key, topic->name);
        }
    }
    return true;
}

/* The first topic with the same name, which may be this one. */
static const struct topic *first_of_name(const struct topics *topics, size_t first, size_t index)
{
    while (!span_is(span_of(topics->items[first].name), topics->items[index].name)) {
        first++;
    }
    return &topics->items[first];
}

bool topics_create(struct topics *topics, const struct intent *intent, struct cluster *cluster,
                   struct admin *admin, struct error *error)
{
    for (size_t i = 0; i < topics->count; i++) {
        struct topic *topic = &topics->items[i];
        if (topic->name != NULL) {
            topic->partitions = first_of_name(topics, 0, i)->partitions;
        }
        if (topic->name == NULL || topic->partitions > 0) {
            continue;
        }
        struct topic_request request = {topic->name, i < topics->input_count ? intent->partitions[i] : 1};
        bool made = false;
        bool ok = cluster_create_topic(cluster, admin, &request, &made, error);
        /* A request that got no answer may have been carried out, and a unique name can only be ours. */
        topic->owned = made || (!ok && topic->unique);
        if (!ok || !clock_check(error)) {
            return false;
        }
        if (!made) {
            return error_environment(error, "another client made the topic '%s' while this run was starting",
                                     topic->name);
        }
        topic->partitions = request.partitions;
    }
    return file_make_scratch(&topics->state_folder, &topics->arena, error);
}

static bool is_listed(const struct topics *topics, const char *name)
{
    for (size_t i = 0; i < topics->count; i++) {
        if (span_is(span_of(topics->items[i].name), name)) {
            return true;
        }
    }
    return false;
}

/* Changelogs and repartition topics. Only this run's pipeline was told the prefix, with its 48 random bits.
 */
static bool list_derived(struct topics *topics, struct admin *admin, struct text_list *derived,
                         struct error *error)
{
    struct topic_request *all = NULL;
    size_t count = 0;
    bool ok = admin_list_topics(admin, &topics->arena, &all, &count, error);
    *derived = (struct text_list){arena_new(&topics->arena, count, sizeof *derived->items)};
    for (size_t i = 0; i < count; i++) {
        if (strstr(all[i].name, topics->prefix) != NULL && !is_listed(topics, all[i].name)) {
            derived->items[derived->count++] = all[i].name;
        }
    }
    return ok;
}

bool topics_keep_derived(struct topics *topics, struct cluster *cluster, struct admin *admin,
                         struct error *error)
{
    struct text_list derived = {0};
    bool ok = topics->prefix == NULL || cluster_kind(cluster) == CLUSTER_EMBEDDED ||
              list_derived(topics, admin, &derived, error);
    for (size_t i = 0; ok && i < derived.count; i++) {
        ok = admin_keep_records(admin, derived.items[i], error);
    }
    return ok;
}

static bool delete_derived(struct topics *topics, struct admin *admin, struct error *error)
{
    struct text_list derived;
    return (list_derived(topics, admin, &derived, error) &&
            admin_delete_topics(admin, derived.items, derived.count, error)) ||
           error_prefix(error, "the pipeline's own topics, with %s in their names, may be left behind",
                        topics->prefix);
}

bool topics_delete(struct topics *topics, struct cluster *cluster, struct admin *admin, struct error *error)
{
    LIST(const char *) names = {0};
    struct buffer listing = {0};
    bool may_have_started = topics->state_folder != NULL;
    if (may_have_started) {
        file_remove_tree(topics->state_folder);
        topics->state_folder = NULL;
    }
    for (size_t i = 0; i < topics->count; i++) {
        if (topics->items[i].owned) {
            LIST_PUSH(names, topics->items[i].name);
            buffer_separate(&listing, ", ");
            buffer_add_text(&listing, topics->items[i].name);
            topics->items[i].owned = false;
        }
    }
    bool ok = cluster_delete_topics(cluster, admin, names.items, names.count, error) ||
              error_prefix(error, "these topics may be left behind: %s", buffer_text(&listing));
    if (ok && topics->group_is_unique && cluster_kind(cluster) != CLUSTER_EMBEDDED) {
        admin_delete_group(admin);
    }
    if (ok && may_have_started && topics->prefix != NULL && cluster_kind(cluster) != CLUSTER_EMBEDDED) {
        ok = delete_derived(topics, admin, error);
    }
    buffer_free(&listing);
    free(names.items);
    return ok;
}

struct position *topics_positions(const struct topics *topics, size_t first, size_t end, struct arena *arena,
                                  size_t *count)
{
    size_t most = 0;
    for (size_t i = first; i < end; i++) {
        most += (size_t)topics->items[i].partitions;
    }
    struct position *positions = arena_new(arena, most, sizeof *positions);
    *count = 0;
    for (size_t i = first; i < end; i++) {
        const struct topic *topic = &topics->items[i];
        bool listed = topic->name != NULL && first_of_name(topics, first, i) == topic;
        for (int32_t partition = 0; listed && partition < topic->partitions; partition++) {
            positions[(*count)++] = (struct position){topic->name, partition, 0};
        }
    }
    return positions;
}
