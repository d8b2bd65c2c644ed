#include "spec/scenario.h"

#include "base/file.h"

#define TRAFFIC(member) offsetof(struct traffic, member)
#define SCENARIO(member) offsetof(struct scenario, member)

static bool read_start(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    *(int64_t *)target = START_NOW;
    return span_is(node->text, "now") || read_instant(reader, node, key, target);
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

static bool read_from(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    const char **path = target;
    if (!read_text(reader, node, key, path)) {
        return false;
    }
    *path = file_join(reader->arena, node->line == 0 ? "." : file_folder(reader->arena, node->file), *path);
    return true;
}

static const char *const timestamp_names[] = {"send_time", "event_time", NULL};
static const struct key traffic_keys[] = {
    {"events", read_integer, TRAFFIC(events), "how many events to generate", .most = INT64_C(100000000000)},
    {"span", read_duration, TRAFFIC(span_ms), "the event time that they cover", .least = 1},
    {"start", read_start, TRAFFIC(start_ms), "when they begin: a time, or now"},
    {"partitions", read_integer, TRAFFIC(partitions), "how many partitions the input has", .least = 1,
     .most = PARTITIONS_MAX},
    {"disorder", read_duration, TRAFFIC(disorder_ms), "how far an event may be behind its neighbours"},
    {"stragglers", read_integer, TRAFFIC(stragglers),
     "at how many window ends to add events just inside and just outside the allowed lateness", .most = 1000},
    {"speed", read_speed, TRAFFIC(speed), "max, or event time per wall time, such as 60x"},
    {"timestamp", read_choice, TRAFFIC(timestamp), "what the Kafka timestamp is", .choices = timestamp_names},
    {"closing", read_boolean, TRAFFIC(closing), "whether to end with events that close every window"},
    {"from", read_from, TRAFFIC(from), "a file of real events to send in place of generated ones"},
    {"script", read_node, TRAFFIC(script), "a list of records to send in place of generated ones"},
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
    if (traffic->from != NULL && traffic->script != NULL) {
        return node_error(node, reader->error, "give traffic.from or traffic.script, not both");
    }
    if (traffic->start_ms > TIME_LAST_MS - 4 * traffic->span_ms) {
        return node_error(node, reader->error, "the traffic would run past the year 9999");
    }
    return traffic->script == NULL || keys_expect(reader, traffic->script, NODE_LIST);
}

static bool read_faults(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    if (node->count > FAULTS_MAX) {
        return node_error(node, reader->error, "more than the limit of %d faults", FAULTS_MAX);
    }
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

const struct key scenario_keys[] = {
    {"scenario", read_name, SCENARIO(name), "the scenario's name, and its output folder's"},
    {"description", read_text, SCENARIO(description), "what it tries, in words"},
    {"pipeline", read_elsewhere, 0, "the pipeline file: a path, or the mapping itself"},
    {"seed", read_integer, SCENARIO(seed), "fixes the bytes that are sent", .most = INT64_MAX},
    {"traffic", read_traffic, SCENARIO(traffic), "the events to send", .keys = traffic_keys},
    {"faults", read_faults, SCENARIO(faults), "the list of faults"},
    {"expect", read_expect, SCENARIO(expect), "a known weakness, which makes the run pass",
     .keys = expect_keys},
    {0},
};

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
                    .partitions = 4,
                    .closing = !pipeline_is_attached(pipeline)},
    };
    reader->scale = &scenario->scale;
    bool ok = keys_read(reader, root, scenario_keys, scenario);
    reader->scale = NULL;
    if (contract_uses_kafka_time(contract)) {
        scenario->traffic.timestamp = TIMESTAMP_EVENT;
    }
    return ok;
}
