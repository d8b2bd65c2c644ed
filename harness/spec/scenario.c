#include "spec/scenario.h"

#include "base/file.h"
#include "schemas/schema_cache.h"

#define TRAFFIC(member) offsetof(struct traffic, member)
#define SCENARIO(member) offsetof(struct scenario, member)

static bool read_start(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    *(int64_t *)target = START_NOW;
    return span_is(node->text, "now") || read_instant(reader, node, key, target);
}

/* Each file holds a schema as a packet keeps it. */
static bool read_script_schemas(struct reader *reader, const struct node *node, const struct key *key,
                                void *target)
{
    (void)target;
    bool ok = keys_expect(reader, node, NODE_MAP);
    for (const struct node *value = node->first; ok && value != NULL; value = value->next) {
        const char *file = NULL;
        struct span content;
        if (!read_text(reader, value, key, &file)) {
            return false;
        }
        const char *folder = value->line == 0 ? "." : file_folder(reader->arena, value->file);
        ok = (attachments_file(reader->attachments, arena_printf(reader->arena, WIRE_FILE_PREFIX "%s", file),
                               file_join(reader->arena, folder, file), &content, reader->error) &&
              schema_cache_restore(reader->attachments->cache, value->name->text, content, reader->error)) ||
             node_error(value, reader->error, "%s", reader->error->message);
    }
    return ok;
}

static bool read_speed(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    (void)key;
    struct span text = node->text;
    struct decimal factor = {0};
    if (!span_is(text, "max") && (text.length < 2 || text.data[--text.length] != 'x' ||
                                  decimal_parse(text, &factor) != DECIMAL_OK || factor.units <= 0)) {
        return node_error(node, reader->error, "speed must be max, or a factor such as 1x or 60x");
    }
    *(double *)target = (double)decimal_approximate(factor);
    return true;
}

static bool read_path(struct reader *reader, const struct node *node, const struct key *key,
                      const char **path)
{
    if (!read_text(reader, node, key, path)) {
        return false;
    }
    *path = file_join(reader->arena, node->line == 0 ? "." : file_folder(reader->arena, node->file), *path);
    return true;
}

static bool read_from(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    const struct contract *contract = reader->context;
    const char **paths = target;
    if (node->kind != NODE_MAP && contract->input_count == 1) {
        return read_path(reader, node, key, paths);
    }
    for (const struct node *value = node->kind == NODE_MAP ? node->first : NULL; value != NULL;
         value = value->next) {
        int input = 0;
        if (!contract_read_input_name(contract, reader, value->name, &input) ||
            !read_path(reader, value, key, &paths[input])) {
            return false;
        }
    }
    for (size_t i = 0; i < contract->input_count; i++) {
        if (paths[i] == NULL) {
            return node_error(node, reader->error,
                              "traffic.from needs a file for each input, as in {%s: FILE}",
                              contract->inputs[i].name);
        }
    }
    return true;
}

static bool read_partitions(struct reader *reader, const struct node *node, const struct key *key,
                            void *target)
{
    int32_t *counts = target;
    int64_t count = 0;
    if (node->kind != NODE_MAP) {
        bool ok = read_integer(reader, node, key, &count);
        for (size_t i = 0; ok && i < INPUTS_MAX; i++) {
            counts[i] = (int32_t)count;
        }
        return ok;
    }
    for (const struct node *value = node->first; value != NULL; value = value->next) {
        int input = 0;
        if (!contract_read_input_name(reader->context, reader, value->name, &input) ||
            !read_integer(reader, value, key, &count)) {
            return false;
        }
        counts[input] = (int32_t)count;
    }
    return true;
}

static const char *const timestamp_names[] = {"send_time", "event_time", NULL};
static const struct key traffic_keys[] = {
    {"events", read_integer, TRAFFIC(events), "how many events to generate", .most = INT64_C(100000000000)},
    {"span", read_duration, TRAFFIC(span_ms), "the event time that they cover", .least = 1},
    {"start", read_start, TRAFFIC(start_ms), "when they begin: a time, or now"},
    {"partitions", read_partitions, TRAFFIC(partitions),
     "how many partitions each input has, or {INPUT: COUNT}", .least = 1, .most = PARTITIONS_MAX},
    {"disorder", read_duration, TRAFFIC(disorder_ms), "how far an event may be behind its neighbours"},
    {"stragglers", read_integer, TRAFFIC(stragglers),
     "at how many window ends to add events just inside and just outside the allowed lateness", .most = 1000},
    {"speed", read_speed, TRAFFIC(speed), "max, or event time per wall time, such as 60x"},
    {"timestamp", read_choice, TRAFFIC(timestamp), "what the Kafka timestamp is", .choices = timestamp_names},
    {"closing", read_boolean, TRAFFIC(closing), "whether to end with events that close every window"},
    {"from", read_from, TRAFFIC(from),
     "a file of real events to send in place of generated ones, or {INPUT: FILE}"},
    {"script", read_node, TRAFFIC(script), "a list of records to send in place of generated ones"},
    {"schemas", read_script_schemas, 0, "a schema file for each ID that the script's records name"},
    {0},
};

static bool read_traffic(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct traffic *traffic = target;
    const struct node *start = node_find(node, "start");
    traffic->start_given = start != NULL && start->kind != NODE_NULL;
    if (!read_mapping(reader, node, key, target)) {
        return false;
    }
    if (traffic->from[0] != NULL && traffic->script != NULL) {
        return node_error(node, reader->error, "give traffic.from or traffic.script, not both");
    }
    if (traffic->start_ms > TIME_LAST_MS - 4 * traffic->span_ms) {
        return node_error(node, reader->error, "the traffic would run past the year 9999");
    }
    return traffic->script == NULL || keys_expect(reader, traffic->script, NODE_LIST);
}

/* A fault is read only when traffic is planned, and its commands must be known even where none is. */
static const struct key fault_command_keys[] = {
    {"inject", .is_command = true}, {"verify", .is_command = true}, {"heal", .is_command = true}, {0}};

static void mark_commands(const struct node *faults)
{
    for (const struct node *item = faults->first; item != NULL; item = item->next) {
        for (const struct key *key = fault_command_keys; key->name != NULL; key++) {
            struct node *value = node_find(item->first, key->name);
            if (value != NULL) {
                value->key = key;
            }
        }
    }
}

static bool read_faults(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    if (node->count > FAULTS_MAX) {
        return node_error(node, reader->error, "more than the limit of %d faults", FAULTS_MAX);
    }
    mark_commands(node);
    return keys_expect(reader, node, NODE_LIST) && read_node(reader, node, key, target);
}

const char *const expected_verdict_names[] = {"fail", "inconclusive", "pass", NULL};

static const struct key expect_keys[] = {
    {"verdict", read_choice, offsetof(struct expectation, verdict),
     "the verdict that makes the run pass; fail by default", .choices = expected_verdict_names},
    {"cause", read_texts, offsetof(struct expectation, causes),
     "the cause of the failures, or a list of them"},
    {0},
};

static bool read_expect(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct expectation *expectation = target;
    expectation->given = true;
    expectation->cause_node = node_find(node, "cause");
    return read_mapping(reader, node, key, target) &&
           (expectation->causes.count == 0 || expectation->verdict == EXPECT_FAIL ||
            node_error(node, reader->error,
                       "only a failure has a cause: write `verdict: fail`, or no `cause`"));
}

static const char *const requirement_names[] = {"fires", "clears", "quiet", NULL};

static bool read_requirements(struct reader *reader, const struct node *node, const struct key *key,
                              void *target)
{
    const struct contract *contract = reader->context;
    enum alert_requirement *requirements = *(enum alert_requirement **)target;
    const char **names = arena_new(reader->arena, contract->alert_count + 1, sizeof *names);
    for (size_t i = 0; i < contract->alert_count; i++) {
        names[i] = contract->alerts[i].name;
    }
    if (node->kind != NODE_MAP) {
        return node_error(node, reader->error,
                          "alerts needs what each must do, as in {backlog-rising: fires}");
    }
    for (const struct node *member = node->first; member != NULL; member = member->next) {
        int index = 0;
        if (contract->alert_count == 0) {
            return node_error(member->name, reader->error, "the contract has no alerts");
        }
        if (!read_choice(reader, member->name, &(struct key){.name = "alert", .choices = names}, &index) ||
            (member->kind != NODE_NULL && !read_choice(reader, member, key, &requirements[index]))) {
            return false;
        }
    }
    return true;
}

const struct key scenario_keys[] = {
    {"scenario", read_name, SCENARIO(name), "the scenario's name, and its output folder's"},
    {"description", read_text, SCENARIO(description), "what it tries, in words"},
    {"not_in_gate", read_text, SCENARIO(not_in_gate), "of a stock scenario: why the gate leaves it out"},
    {"only_metrics", read_elsewhere, 0, "the only metrics to drill and judge: a name, or a list"},
    {"pipeline", read_elsewhere, 0, "the pipeline file: a path, or the mapping itself"},
    {"commands_from", read_texts, SCENARIO(commands_from),
     "the files that hold the commands which `shrink` left out of this one"},
    {"seed", read_integer, SCENARIO(seed), "fixes the bytes that are sent", .most = INT64_MAX},
    {"traffic", read_traffic, SCENARIO(traffic), "the events to send", .keys = traffic_keys},
    {"faults", read_faults, SCENARIO(faults), "the list of faults"},
    {"expect", read_expect, SCENARIO(expect), "a known weakness, which makes the run pass",
     .keys = expect_keys},
    {"alerts", read_requirements, SCENARIO(alert_requirements),
     "for any of the contract's alerts: fires, clears or quiet", .choices = requirement_names},
    {"abort_when", read_thresholds, SCENARIO(abort_when),
     "limits on signals, past which the drill heals and stops", .choices = signal_names,
     .keys = threshold_keys},
    {"on_alert", read_text, SCENARIO(on_alert_command), "a command to run when an alert fires or clears",
     .is_command = true},
    {"on_fail", read_text, SCENARIO(on_fail_command), "a command to run if the verdict is fail",
     .is_command = true},
    {0},
};

static bool names_command(const struct key *keys, const char *assignment)
{
    bool found = false;
    for (const struct key *key = keys; key != NULL && key->name != NULL; key++) {
        found |= (key->is_command && strstr(assignment, key->name) != NULL) ||
                 names_command(key->keys, assignment);
    }
    return found;
}

const char *scenario_repeat_override(struct arena *arena, const char *assignment)
{
    bool hides = names_command(scenario_keys, assignment) || names_command(pipeline_keys, assignment) ||
                 names_command(fault_command_keys, assignment);
    return hides ? node_show_override(arena, assignment) : assignment;
}

bool scenario_read(struct scenario *scenario, const struct contract *contract,
                   const struct pipeline *pipeline, const struct node *root, struct reader *reader)
{
    struct scale scale = contract_scale(contract);
    int64_t idle_ms = pipeline->idle_timeout_ms;
    scale.past_idle_ms = idle_ms > 0 ? idle_ms + GREATER(idle_ms / 2, 250) : SECOND_MS;
    *scenario = (struct scenario){
        .seed = 1,
        .scale = scale,
        .traffic = {.events = 10000,
                    .span_ms = 12 * scale.window_ms,
                    .start_ms = calendar_days(2026, 3, 1) * DAY_MS,
                    .closing = !pipeline_is_attached(pipeline)},
    };
    for (size_t i = 0; i < INPUTS_MAX; i++) {
        scenario->traffic.partitions[i] = 4;
    }
    scenario->alert_requirements =
        arena_new(reader->arena, contract->alert_count, sizeof *scenario->alert_requirements);
    for (size_t i = 0; i < contract->alert_count; i++) {
        scenario->alert_requirements[i] = REQUIRE_NONE;
    }
    reader->context = (void *)contract;
    reader->scale = &scenario->scale;
    bool ok = keys_read(reader, root, scenario_keys, scenario);
    reader->scale = NULL;
    /* A fault's span is then wall time already, and a hold would only stop the rest of the traffic. */
    if (traffic_is_real_time(&scenario->traffic)) {
        scenario->scale.past_idle_ms = 0;
    }
    for (size_t i = 0; i < contract->input_count; i++) {
        scenario->traffic.timestamp =
            contract->inputs[i].uses_kafka_time ? TIMESTAMP_EVENT : scenario->traffic.timestamp;
    }
    return ok;
}
