#include "workflow/trial_topics.h"

#include "workflow/clusters.h"

static bool check_cluster_is_ours(struct workflow *workflow, const struct pipeline *pipeline,
                                  struct error *error)
{
    enum cluster_kind kind = CLUSTER_LOCAL;
    return clusters_choose(workflow, kind, &kind, error) &&
           (kind != CLUSTER_EXTERNAL || pipeline->input_topics[0] == NULL ||
            error_set(
                error,
                "each trial would make and delete the topic '%s', which is done only on a cluster of our "
                "own; give --cluster local or embedded in place of the bootstrap address",
                pipeline->input_topics[0]));
}

static bool note_existing(struct trial_topics *topics, struct text_list fixed, struct arena *arena,
                          struct error *error)
{
    struct admin *admin = NULL;
    struct topic_request *all = NULL;
    size_t count = 0;
    bool ok = cluster_kind(topics->cluster) == CLUSTER_EMBEDDED ||
              (admin_new(&admin, cluster_settings(topics->cluster), NULL, error) &&
               admin_list_topics(admin, arena, &all, &count, error));
    admin_free(admin);
    for (size_t i = 0; i < count; i++) {
        (void)interner_add(&topics->existing, span_of(all[i].name));
    }
    for (size_t i = 0; ok && i < fixed.count; i++) {
        ok = interner_find(&topics->existing, span_of(fixed.items[i])) == INTERNER_ABSENT ||
             error_set(
                 error,
                 "each trial needs new topics, and the cluster already has '%s'; use --cluster embedded, "
                 "or a local cluster that does not have it",
                 fixed.items[i]);
    }
    return ok;
}

bool trial_topics_open(struct trial_topics *topics, struct workflow *workflow, const struct setup *setup,
                       const int32_t *partition_counts, struct error *error)
{
    struct topics named;
    topics_name(&named, setup, false);
    struct text_list fixed = {arena_new(&named.arena, named.count, sizeof *fixed.items)};
    for (size_t i = 0; i < named.count; i++) {
        fixed.items[fixed.count] = named.items[i].name;
        fixed.count += named.items[i].name != NULL;
    }
    /* No permission would make an existing topic fit for a trial, so the refusal is ours and not a drill's.
     */
    struct drill_request request = {setup, .permissions.topics = fixed};
    memcpy(request.feed.intent.partitions, partition_counts, sizeof request.feed.intent.partitions);
    topics->group = setup->pipeline->group;
    bool ok = check_cluster_is_ours(workflow, setup->pipeline, error) &&
              replay_source_open_cluster(&topics->cluster, workflow, &request, error) &&
              note_existing(topics, fixed, &named.arena, error);
    topics_free(&named);
    return ok;
}

void trial_topics_close(struct trial_topics *topics, struct workflow *workflow)
{
    clusters_close(workflow, &topics->cluster);
    interner_free(&topics->existing);
}

/* Others may use a cluster that was left up. Kafka Streams begins its topics' names with its group's. */
static bool was_made_by_pipeline(const struct trial_topics *topics, const char *name, struct arena *arena)
{
    if (span_starts(span_of(name), "__") ||
        interner_find(&topics->existing, span_of(name)) != INTERNER_ABSENT) {
        return false;
    }
    return !cluster_is_persistent(topics->cluster) ||
           (topics->group != NULL && span_starts(span_of(name), arena_printf(arena, "%s-", topics->group)));
}

bool trial_topics_clear(struct trial_topics *topics, struct error *error)
{
    if (cluster_kind(topics->cluster) != CLUSTER_LOCAL) {
        return true;
    }
    struct arena arena = {0};
    struct admin *admin = NULL;
    struct topic_request *all = NULL;
    size_t count = 0;
    bool ok = admin_new(&admin, cluster_settings(topics->cluster), NULL, error) &&
              admin_list_topics(admin, &arena, &all, &count, error);
    struct text_list made = {arena_new(&arena, count, sizeof *made.items)};
    for (size_t i = 0; i < count; i++) {
        made.items[made.count] = all[i].name;
        made.count += was_made_by_pipeline(topics, all[i].name, &arena);
    }
    ok = ok && admin_delete_topics(admin, made.items, made.count, error);
    admin_free(admin);
    arena_free(&arena);
    return ok;
}
