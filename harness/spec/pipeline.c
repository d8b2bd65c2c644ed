#include "spec/pipeline.h"

#include "spec/result_layout.h"

#define PIPELINE(member) offsetof(struct pipeline, member)

const char *const defect_names[] = {"none",
                                    "no_dedup",
                                    "drop_late",
                                    "false_zero",
                                    "crash_on_malformed",
                                    "processing_time",
                                    "half_lateness",
                                    "commit_early",
                                    "replay_after_restart",
                                    "shed_load",
                                    "ignore_corrections",
                                    "ignore_deletes",
                                    "inclusive_end",
                                    NULL};
const char *const watermark_scope_names[] = {"min", "partition", "key", "max", NULL};
static const char *const watermark_place_names[] = {"source", "filter", "dedup", NULL};

static const char *const partitioner_names[] = {
    "murmur2", "murmur2_random", "consistent", "consistent_random", "fnv1a", "fnv1a_random", NULL};

static const struct key ready_keys[] = {
    {"log", read_text, PIPELINE(ready.log),
     "text, or a regular expression, that its log shows when it is ready"},
    {"command", read_text, PIPELINE(ready.command), "a command that succeeds once it is ready",
     .is_command = true},
    {"group", read_boolean, PIPELINE(ready.group), "ready once its consumer group is stable"},
    {"timeout", read_duration, PIPELINE(ready.timeout_ms), "how long to wait", .least = 1},
    {0},
};

static const struct key watermark_keys[] = {
    {"scope", read_choice, PIPELINE(scope), "whose event times close a window",
     .choices = watermark_scope_names},
    {"after", read_choice, PIPELINE(watermark_after),
     "where the pipeline reads event times: what it removes before that does not advance the watermark",
     .choices = watermark_place_names},
    {"idle_timeout", read_duration, PIPELINE(idle_timeout_ms),
     "after how long a silent partition stops holding the watermark back", .least = 1},
    {0},
};

static const struct key drain_keys[] = {
    {"settle", read_duration, PIPELINE(settle_ms),
     "how long results must be quiet; more than the commit interval", .least = 1},
    {"timeout", read_duration, PIPELINE(drain_timeout_ms), "the longest wait for the pipeline", .least = 1},
    {"offsets", read_boolean, PIPELINE(commits_offsets), "whether it commits offsets to its consumer group"},
    {0},
};

static const struct key hook_keys[] = {
    {"command", read_text, 0, "a command that prints it", .required = true, .is_command = true},
    {0},
};

/* Bare, as `command` is, or in a mapping, as the hooks are. */
static bool read_command(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    return node->kind == NODE_MAP ? keys_read(reader, node, hook_keys, target)
                                  : read_text(reader, node, key, target);
}

static bool read_input_topics(struct reader *reader, const struct node *node, const struct key *key,
                              void *target)
{
    const struct contract *contract = reader->context;
    const char **topics = target;
    const char *names[INPUTS_MAX + 1] = {0};
    for (size_t i = 0; i < contract->input_count; i++) {
        names[i] = contract->inputs[i].name;
    }
    if (node->kind == NODE_SCALAR && contract->input_count == 1) {
        return read_name(reader, node, key, topics);
    }
    if (node->kind != NODE_MAP) {
        return node_error(node, reader->error,
                          "name one topic for each of the contract's inputs (%s), as in {%s: TOPIC}",
                          contract_input_names(contract, reader->arena), names[0]);
    }
    for (const struct node *value = node->first; value != NULL; value = value->next) {
        int input = contract_find_input(contract, value->name->text);
        if (input < 0) {
            keys_unknown(reader, value->name, "input", names);
            return false;
        }
        if (!read_name(reader, value, key, &topics[input])) {
            return false;
        }
    }
    for (size_t i = 0; i < contract->input_count; i++) {
        if (topics[i] == NULL) {
            return node_error(node, reader->error, "the input %s has no topic", names[i]);
        }
        for (size_t other = 0; other < i; other++) {
            if (strcmp(topics[other], topics[i]) == 0) {
                return node_error(node_find(node, names[i]), reader->error,
                                  "the inputs %s and %s have the same topic; describe one topic as one input",
                                  names[other], names[i]);
            }
        }
    }
    return true;
}

static const struct key topic_keys[] = {
    {"input", read_input_topics, PIPELINE(input_topics), "the topic of the events, or one for each input"},
    {"dead_letter", read_name, PIPELINE(dead_letter_topic), "the topic of malformed records"},
    {"late", read_name, PIPELINE(late_topic), "the topic of late events"},
    {0},
};

static const struct key chain_keys[] = {
    {"name", read_name, offsetof(struct chained_job, name), "the job's name, in its environment variables",
     .required = true},
    {"topic", read_name, offsetof(struct chained_job, topic),
     "the topic that it reads; made for the run by default"},
    {"group", read_text, offsetof(struct chained_job, group),
     "its consumer group; made for the run by default"},
    {0},
};

static bool read_chain(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct pipeline *pipeline = target;
    if (!keys_expect(reader, node, NODE_LIST)) {
        return false;
    }
    if (node->count > CHAIN_MAX) {
        return node_error(node, reader->error, "more than the limit of %d jobs after the first", CHAIN_MAX);
    }
    for (const struct node *item = node->first; item != NULL; item = item->next) {
        struct chained_job *job = &pipeline->chain[pipeline->chain_count++];
        if (!keys_expect(reader, item, NODE_MAP) || !keys_read(reader, item, key->keys, job)) {
            return false;
        }
        for (const struct chained_job *other = pipeline->chain; other < job; other++) {
            if (span_is_folded(span_of(job->name), other->name)) {
                return node_error(item, reader->error, "there are two jobs named %s", job->name);
            }
        }
        if (pipeline->is_reference) {
            return node_error(item, reader->error, "the built-in pipeline is one job, and has no chain");
        }
        if (pipeline_is_attached(pipeline) && (job->topic == NULL || job->group == NULL)) {
            return node_error(item, reader->error,
                              "the pipeline is already running, so name the `topic` and the `group` of %s",
                              job->name);
        }
    }
    return true;
}

/* spec/setup gives each scenario its part. */
static bool check_expectations(struct reader *reader, const struct node *node, const struct key *key,
                               void *target)
{
    (void)target;
    bool ok = keys_expect(reader, node, NODE_MAP);
    for (const struct node *item = node->first; ok && item != NULL; item = item->next) {
        struct text_list causes = {0};
        ok = (item->kind == NODE_NULL || read_texts(reader, item, key, &causes)) &&
             (causes.count > 0 ||
              node_error(item->name, reader->error,
                         "give the cause of the weakness, as in {late-after-restart: window_reopened}"));
    }
    return ok;
}

/* Read ahead of the other keys, since it sets their defaults. */
static bool read_engine(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    const char *names[32] = {0};
    for (size_t i = 0; engines[i].name != NULL; i++) {
        names[i] = engines[i].name;
    }
    int index = 0;
    bool ok = read_choice(reader, node, &(struct key){.name = key->name, .choices = names}, &index);
    *(const struct engine **)target = &engines[index];
    return ok;
}

const struct key pipeline_keys[] = {
    {"engine", read_engine, PIPELINE(engine), "the preset for its result layout and lateness rule"},
    {"pipeline", read_name, PIPELINE(name), "the pipeline's name"},
    {"contract", read_elsewhere, 0, "its contract: a path, or the mapping itself"},
    {"command", read_text, PIPELINE(command), "the shell command that starts it", .is_command = true},
    {"setup", read_command, PIPELINE(setup_command),
     "a command to run once before a drill, and not at a restart", .is_command = true},
    {"teardown", read_command, PIPELINE(teardown_command),
     "a command to run once after a drill, however it ends", .is_command = true},
    {"stop", read_command, PIPELINE(stop_command), "a command that ends a job which outlives its launcher",
     .is_command = true},
    {"alive", read_command, PIPELINE(alive_command), "a command that succeeds as long as that job runs",
     .is_command = true},
    {"restart", read_command, PIPELINE(restart_command), "a command that starts it again after a crash",
     .is_command = true},
    {"freeze", read_command, PIPELINE(freeze_command),
     "a command that makes it stand still, for freeze_pipeline", .is_command = true},
    {"thaw", read_command, PIPELINE(thaw_command), "a command that lets it go on", .is_command = true},
    {"on_alert", read_command, PIPELINE(on_alert_command), "a command to run when an alert fires or clears",
     .is_command = true},
    {"on_fail", read_command, PIPELINE(on_fail_command), "a command to run if the verdict is fail",
     .is_command = true},
    {"on_inconclusive", read_command, PIPELINE(on_inconclusive_command),
     "a command to run if the verdict is inconclusive", .is_command = true},
    {"on_error", read_command, PIPELINE(on_error_command), "a command to run if an error leaves no verdict",
     .is_command = true},
    {"expect", check_expectations, 0,
     "for any stock scenario, the cause or causes of a failure that is accepted"},
    {"defect", read_choice, PIPELINE(defect), "a bug to plant in the reference pipeline",
     .choices = defect_names},
    {"ready", read_mapping, 0, "how to tell that it has started", .keys = ready_keys},
    {"watermark", read_mapping, 0, "how it keeps time", .keys = watermark_keys},
    {"drain", read_mapping, 0, "how to tell that it has finished", .keys = drain_keys},
    {"version", read_mapping, PIPELINE(version_command), "how to learn its code version", .keys = hook_keys},
    {"checkpoint", read_mapping, PIPELINE(checkpoint_command), "how to learn its latest checkpoint",
     .keys = hook_keys},
    {"group", read_text, PIPELINE(group), "its consumer group; made for the run by default"},
    {"chain", read_chain, 0, "the jobs after the first, in order, which a drill waits for too",
     .keys = chain_keys},
    {"registry", read_registry, PIPELINE(registry), "its schema registry's URL, in place of the contract's",
     .is_location = true},
    {"topics", read_mapping, 0, "its topics; made for the run by default", .keys = topic_keys},
    {"partitioner", read_choice, PIPELINE(partitioner),
     "how the input's producers place keys: murmur2 is Java's default, consistent_random librdkafka's",
     .choices = partitioner_names},
    {"results", read_layouts, PIPELINE(results),
     "for each metric, where its rows appear and how to read them", .keys = layout_keys},
    {"baseline", read_layouts, PIPELINE(baselines), "for each metric, how to read the rows of --baseline",
     .keys = layout_keys},
    {0},
};

static void set_defaults(struct pipeline *pipeline, const struct contract *contract, struct arena *arena)
{
    const struct engine *engine = pipeline->engine;
    struct layout results = {.mode = engine->mode, .key_format = engine->key_format};
    if (pipeline->is_reference) {
        results.version_scope = VERSION_PER_CELL;
        pipeline->idle_timeout_ms = 500;
        pipeline->ready.log = "partitions assigned";
    }
    pipeline->name = pipeline->is_reference ? "reference" : contract->name;
    pipeline->ready.timeout_ms = MINUTE_MS;
    pipeline->scope = engine->scope;
    pipeline->watermark_after = engine->watermark_after;
    pipeline->settle_ms = engine->settle_ms;
    pipeline->drain_timeout_ms = 2 * MINUTE_MS;
    pipeline->commits_offsets = !engine->commits_no_offsets;
    pipeline->results = layouts_new(arena, contract, results);
    pipeline->baselines = layouts_new(arena, contract, (struct layout){.mode = MODE_APPEND});
    for (size_t i = 0; i < contract->metric_count; i++) {
        /* People label a day by its local date. */
        pipeline->baselines[i].time_format.zone = contract->metrics[i].grid.zone;
        /* Every engine updates a running total, under a key that has no window. */
        if (contract->metrics[i].query == NULL && !grid_has_windows(&contract->metrics[i].grid)) {
            pipeline->results[i].mode = MODE_UPSERT;
            pipeline->results[i].key_format = KEY_PLAIN;
        }
        if (pipeline->is_reference) {
            pipeline->results[i].status_path = layout_own_column(&contract->metrics[i], "_status");
            pipeline->results[i].version_path = layout_own_column(&contract->metrics[i], "_version");
        }
    }
}

bool pipeline_read(struct pipeline *pipeline, const struct contract *contract, const struct node *root,
                   struct reader *reader)
{
    const struct node *engine = node_find(root, "engine");
    const struct node *defect = node_find(root, "defect");
    *pipeline = (struct pipeline){.engine = &engines[0], .folder = "."};
    if (engine != NULL && engine->kind != NODE_NULL &&
        !read_engine(reader, engine, &pipeline_keys[0], &pipeline->engine)) {
        return false;
    }
    pipeline->is_reference = strcmp(pipeline->engine->name, "reference") == 0;
    set_defaults(pipeline, contract, reader->arena);
    reader->context = (void *)contract;
    if (!keys_read(reader, root, pipeline_keys, pipeline)) {
        return false;
    }
    if (pipeline->chain_count > 0 && pipeline->scope != SCOPE_KEY &&
        node_find(node_find(root, "watermark"), "scope") == NULL) {
        pipeline->scope = SCOPE_MAX;
    }
    if ((pipeline->freeze_command == NULL) != (pipeline->thaw_command == NULL)) {
        return node_error(node_find(root, pipeline->freeze_command != NULL ? "freeze" : "thaw"),
                          reader->error, "give both `freeze:` and `thaw:`, or neither");
    }
    if (defect != NULL && pipeline->defect != DEFECT_NONE &&
        (!pipeline->is_reference || pipeline->command != NULL)) {
        return node_error(
            defect, reader->error,
            "a defect can be planted only in the built-in pipeline: engine: reference, with no command");
    }
    return true;
}
