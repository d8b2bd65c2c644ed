#include "workflow/clusters.h"

#include "kafka/config/properties.h"
#include "kafka/local/persistent.h"
#include "workflow/heal.h"

static bool read_settings(struct settings *settings, struct workflow *workflow, struct buffer *notes,
                          struct error *error)
{
    struct text_list files = workflow->cluster.settings_files;
    struct text_list pairs = workflow->cluster.settings;
    for (size_t i = 0; i < files.count; i++) {
        if (!properties_add_file(settings, files.items[i], notes, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < pairs.count; i++) {
        if (!properties_add_pair(settings, span_of(pairs.items[i]), notes, error)) {
            return false;
        }
    }
    if (!properties_finish(settings, error)) {
        return false;
    }
    if (workflow->cluster.bootstrap != NULL) {
        settings_put(settings, "bootstrap.servers", workflow->cluster.bootstrap);
    }
    return settings->bootstrap == NULL || span_trim(span_of(settings->bootstrap)).length > 0 ||
           error_set(error, "the bootstrap address is empty; give it as HOST:PORT");
}

bool clusters_choose(struct workflow *workflow, enum cluster_kind otherwise, enum cluster_kind *kind,
                     struct error *error)
{
    const char *const choices[] = {cluster_kind_names[CLUSTER_EMBEDDED], cluster_kind_names[CLUSTER_LOCAL],
                                   NULL};
    struct settings settings = {0};
    struct buffer notes = {0};
    int chosen = (int)otherwise;
    bool ok = read_settings(&settings, workflow, &notes, error) &&
              workflow_parse(workflow, workflow->cluster.kind,
                             &(struct key){"--cluster", read_choice, .choices = choices}, &chosen, error);
    if (ok && settings.bootstrap != NULL && workflow->cluster.kind != NULL) {
        ok = error_set(error, "give --cluster or a bootstrap address, not both");
    }
    *kind = settings.bootstrap != NULL ? CLUSTER_EXTERNAL : (enum cluster_kind)chosen;
    buffer_free(&notes);
    settings_free(&settings);
    return ok;
}

bool clusters_provide_jars(struct jars *jars, struct workflow *workflow, struct error *error)
{
    struct arena *arena = &workflow->arena;
    if (!jars_find(jars, arena, error)) {
        return false;
    }
    if (jars->version != NULL) {
        return true;
    }
    workflow_note(
        workflow, "",
        span_of(arena_printf(arena, "Fetching Apache Kafka with Maven into %s. This is needed once.",
                             jars->folder)));
    return jars_fetch(jars, arena, error);
}

static bool open_cluster(struct cluster **out, struct workflow *workflow, enum cluster_kind kind,
                         int32_t brokers, struct error *error)
{
    struct arena *arena = &workflow->arena;
    struct persistent_cluster persistent;
    struct jars jars;
    if (kind == CLUSTER_LOCAL && !(persistent_cluster_find(&persistent, arena, error) &&
                                   (persistent.id != 0 || clusters_provide_jars(&jars, workflow, error)))) {
        return false;
    }
    struct settings settings = {0};
    struct buffer notes = {0};
    bool ok = read_settings(&settings, workflow, &notes, error);
    workflow_note(workflow, "note: ", buffer_span(&notes));
    ok = ok && cluster_new(out, kind, brokers, &settings, error);
    buffer_free(&notes);
    settings_free(&settings);
    return ok;
}

bool clusters_open(struct cluster **out, struct workflow *workflow, enum cluster_kind kind,
                   struct error *error)
{
    return open_cluster(out, workflow, kind, 1, error);
}

bool clusters_open_to_drill(struct cluster **out, struct workflow *workflow, enum cluster_kind kind,
                            const struct drill_needs *needs, struct error *error)
{
    (void)heal_run(workflow, HEAL_RUN);
    bool ok = open_cluster(out, workflow, kind, needs->ends_broker ? BROKERS_MAX : 1, error);
    workflow->temporary_cluster = ok && kind == CLUSTER_LOCAL && !cluster_is_persistent(*out) ? *out : NULL;
    return ok;
}

void clusters_close(struct workflow *workflow, struct cluster **cluster)
{
    cluster_free(*cluster);
    *cluster = NULL;
    workflow->temporary_cluster = NULL;
}

/* A cluster that starts with this command would have no topics to read. */
bool clusters_choose_to_read(struct workflow *workflow, enum cluster_kind *kind, struct error *error)
{
    struct persistent_cluster persistent;
    if (!clusters_choose(workflow, CLUSTER_EMBEDDED, kind, error)) {
        return false;
    }
    if (*kind == CLUSTER_EMBEDDED) {
        return error_set(error, "to read the pipeline's topics, pass --bootstrap HOSTS, or --cluster local "
                                "if that is up; to read files, pass --events and --results");
    }
    return *kind != CLUSTER_LOCAL ||
           (persistent_cluster_find(&persistent, &workflow->arena, error) &&
            (persistent.id != 0 ||
             error_environment(error, "the local cluster is not up, so it has no topics to read")));
}
