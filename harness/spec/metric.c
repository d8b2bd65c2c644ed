#include "spec/metric.h"

#include "base/text.h"
#include "spec/fields.h"
#include "spec/sla.h"
#include "spec/window.h"

const char *const measure_kind_names[] = {"count", "sum", "min", "max", "avg", "count_distinct", NULL};
const char *const lateness_policy_names[] = {"drop", "restate", "side_output", NULL};
static const char *const backpressure_names[] = {"spill", "drop", "sample", NULL};

static int resolve_operand(void *context, const char *name, struct error *error)
{
    struct input *input = context;
    int index = fields_intern(input, name, error);
    if (index < 0) {
        return -1;
    }
    struct field *field = &input->fields[index];
    field->type = field->type == FIELD_ANY ? FIELD_DECIMAL : field->type;
    if (!field_is_numeric(field)) {
        error_write(error, ERROR_INPUT, "%s is a %s, and this measure needs a number", name,
                    field_type_names[field->type]);
        return -1;
    }
    return index;
}

static bool is_declared(const struct input *input, struct span path)
{
    for (size_t i = 0; i < input->field_count; i++) {
        if (input->fields[i].declared && span_is(path, input->fields[i].path)) {
            return true;
        }
    }
    return false;
}

static bool read_aggregate(struct reader *reader, const struct node *node, const struct key *key,
                           void *target)
{
    struct measure *measure = target;
    const char *text = NULL;
    if (!read_text(reader, node, key, &text) ||
        !read_choice(reader, node->name, &(struct key){.name = "measure", .choices = measure_kind_names},
                     &measure->kind)) {
        return false;
    }
    if (measure->kind == MEASURE_COUNT || measure->kind == MEASURE_COUNT_DISTINCT) {
        bool every_event =
            measure->kind == MEASURE_COUNT && (span_is(node->text, "*") || span_is(node->text, "true"));
        return every_event || read_field(reader, node, key, &measure->field);
    }
    /* A declared field stands for itself, even if its name would read as a subtraction. */
    text = is_declared(reader->input, node->text) ? arena_printf(reader->arena, "`%s`", text) : text;
    return expression_parse(&measure->expression, reader->arena, span_of(text), resolve_operand,
                            reader->input, reader->error) ||
           node_error(node, reader->error, "%s", reader->error->message);
}

static bool read_empty(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct decimal figure;
    *(bool *)target = true;
    return read_decimal(reader, node, key, &figure) &&
           (figure.units == 0 ||
            node_error(node, reader->error, "empty can only be 0; leave it out for null"));
}

static const struct key measure_keys[] = {
    {"count", read_aggregate, 0, "count the events where this field is not null; \"*\" counts all"},
    {"sum", read_aggregate, 0, "the exact sum of a field or an expression"},
    {"min", read_aggregate, 0, "the least value of a field or an expression"},
    {"max", read_aggregate, 0, "the greatest value of a field or an expression"},
    {"avg", read_aggregate, 0, "the mean of a field or an expression"},
    {"count_distinct", read_aggregate, 0, "how many different values a field has"},
    {"tolerance", read_amount, offsetof(struct measure, tolerance), "the difference allowed in each cell"},
    {"empty", read_empty, offsetof(struct measure, empty_is_zero), "0, if that is its figure over no values"},
    {"where", read_filter, offsetof(struct measure, where), "a filter for this measure alone"},
    {0},
};

static bool read_measure(struct reader *reader, const struct node *node, struct measure *measure)
{
    *measure = (struct measure){.field = FIELD_NONE};
    if (!read_text(reader, node->name, NULL, &measure->name)) {
        return false;
    }
    if (node->kind != NODE_MAP) {
        return span_is(node->text, "count") ||
               node_error(node, reader->error, "a measure is `count`, or a mapping such as {sum: amount}");
    }
    int kinds = 0;
    for (const char *const *kind = measure_kind_names; *kind != NULL; kind++) {
        const struct node *operand = node_find(node, *kind);
        kinds += operand != NULL && (operand->kind != NODE_NULL || kind == measure_kind_names);
    }
    return keys_read(reader, node, measure_keys, measure) &&
           (kinds == 1 ||
            node_error(node, reader->error,
                       "a measure needs exactly one of count, sum, min, max, avg and count_distinct"));
}

static bool read_measures(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    (void)key;
    struct metric *metric = target;
    if (!keys_expect(reader, node, NODE_MAP)) {
        return false;
    }
    if (node->count == 0 || node->count > MEASURES_MAX) {
        return node_error(node, reader->error, "a metric needs at least one measure, and the limit is %d",
                          MEASURES_MAX);
    }
    metric->measures = arena_new(reader->arena, node->count, sizeof *metric->measures);
    for (const struct node *value = node->first; value != NULL; value = value->next) {
        if (!read_measure(reader, value, &metric->measures[metric->measure_count++])) {
            return false;
        }
    }
    return true;
}

static int resolve_measure(void *context, const char *name, struct error *error)
{
    const struct metric *metric = context;
    struct nearest nearest = {.word = name};
    for (size_t i = 0; i < metric->measure_count; i++) {
        if (strcmp(metric->measures[i].name, name) == 0) {
            return (int)i;
        }
        nearest_offer(&nearest, metric->measures[i].name);
    }
    error_write(error, ERROR_INPUT, "unknown measure '%s'; did you mean '%s'?", name, nearest.best);
    return -1;
}

static bool parse_assertion(struct reader *reader, struct metric *metric, struct assertion *assertion)
{
    const char *text = assertion->text;
    const char *sign = text + strcspn(text, "<>=!");
    struct span symbol = {sign, strspn(sign, "<>=!")};
    bool differs = span_is(symbol, "!=") || span_is(symbol, "<>");
    bool equals = span_is(symbol, "=") || span_is(symbol, "==");
    assertion->when_less = differs || span_is(symbol, "<") || span_is(symbol, "<=");
    assertion->when_greater = differs || span_is(symbol, ">") || span_is(symbol, ">=");
    assertion->when_equal = equals || span_is(symbol, "<=") || span_is(symbol, ">=");
    if (!assertion->when_less && !assertion->when_greater && !assertion->when_equal) {
        return error_set(reader->error,
                         "an assert compares two sides with < <= = != >= or >, as in revenue >= 0");
    }
    return expression_parse(&assertion->left, reader->arena, span_between(text, sign), resolve_measure,
                            metric, reader->error) &&
           expression_parse(&assertion->right, reader->arena, span_of(sign + symbol.length), resolve_measure,
                            metric, reader->error);
}

static bool read_asserts(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct metric *metric = target;
    metric->asserts = arena_new(reader->arena, node->count + 1, sizeof *metric->asserts);
    for (const struct node *item = keys_first(node); item != NULL; item = keys_next(node, item)) {
        struct assertion *assertion = &metric->asserts[metric->assert_count++];
        if (!read_text(reader, item, key, &assertion->text)) {
            return false;
        }
        if (!parse_assertion(reader, metric, assertion)) {
            return node_error(item, reader->error, "%s", reader->error->message);
        }
    }
    return true;
}

#define METRIC(member) offsetof(struct metric, member)

#define LATENESS(member) offsetof(struct lateness, member)
static const struct key lateness_keys[] = {
    {"allowed", read_duration, LATENESS(allowed_ms), "how long a window waits for events after its end"},
    {"policy", read_choice, LATENESS(policy), "what happens to later events",
     .choices = lateness_policy_names},
    {"max_dropped", read_amount, LATENESS(max_dropped), "how many may be dropped: a count or a share"},
    {"horizon", read_duration, LATENESS(horizon_ms),
     "under restate, how long after its end a window is still corrected", .least = 1},
    {0},
};

static bool read_lateness(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    const struct lateness *lateness = target;
    if (!read_mapping(reader, node, key, target)) {
        return false;
    }
    if (lateness->horizon_ms > 0 &&
        (lateness->policy != LATENESS_RESTATE || lateness->horizon_ms < lateness->allowed_ms)) {
        return node_error(node, reader->error,
                          "a horizon needs policy: restate, and cannot be shorter than allowed");
    }
    if (!lateness->max_dropped.relative && decimal_trim(lateness->max_dropped.value).scale > 0) {
        return node_error(node, reader->error,
                          "max_dropped is a whole count of events, or a share with a %% sign");
    }
    return true;
}

static bool read_metric_input(struct reader *reader, const struct node *node, const struct key *key,
                              void *target)
{
    struct contract *contract = reader->context;
    (void)key;
    int index = 0;
    if (!contract_read_input_name(contract, reader, node, &index)) {
        return false;
    }
    *(const struct input **)target = reader->input = &contract->inputs[index];
    return true;
}

const struct key metric_keys[] = {
    {"name", read_name, METRIC(name), "the metric's name", .required = true},
    {"definition", read_text, METRIC(definition), "what it means, in words"},
    {"class", read_class, 0, "its class of service"},
    {"sql", read_query_sql, METRIC(query), "the query that gives its rows, or {file: FILE}",
     .keys = sql_file_keys},
    {"command", read_query_command, METRIC(query), "the batch job that prints its rows", .is_command = true},
    {"truth", read_query_truth, METRIC(query), "calm_run: its rows are those of a run with no fault",
     .choices = truth_names},
    {"key", read_query_key, METRIC(query), "the columns that identify a row"},
    {"time", read_query_time, METRIC(query),
     "the column after which, plus the lateness, a row cannot change"},
    {"tolerance", read_query_tolerances, METRIC(query), "the difference allowed in each column"},
    {"timescale", read_duration, METRIC(drill_grid.size_ms),
     "for drills of a query: its longest window, gap or bound, which `1 window` then stands for", .least = 1},
    {"ignore", read_query_ignored, METRIC(query), "columns that are not compared"},
    {"timeout", read_query_timeout, METRIC(query), "the longest that one run of the query may take",
     .least = 1},
    {"input", read_metric_input, METRIC(input), "the input that it is computed from, if there are several"},
    {"window", read_window, 0, "its windows, such as 1h or 1mo; none for running totals",
     .keys = window_keys},
    {"group_by", read_field_list, METRIC(group_by), "the fields that split a window into cells"},
    {"where", read_filter, METRIC(where), "a filter for this metric alone", .keys = condition_keys},
    {"measures", read_measures, 0, "what is computed, such as {orders: count}", .keys = measure_keys},
    {"lateness", read_lateness, METRIC(lateness), "what late events may do", .keys = lateness_keys},
    {"asserts", read_asserts, 0, "rules that every published row must keep, such as revenue >= 0"},
    {"backpressure", read_choice, METRIC(backpressure), "what happens under overload",
     .choices = backpressure_names},
    {"sla", read_sla, METRIC(sla), "its service levels", .keys = sla_keys},
    {"upstream", read_texts, METRIC(upstream), "where its events come from"},
    {"downstream", read_texts, METRIC(downstream), "who reads it"},
    {0},
};

static bool has_key(const struct node *metric, const char *name)
{
    const struct node *value = node_find(metric, name);
    return value != NULL && value->kind != NODE_NULL;
}

/* A metric is built in or has a query, and each kind has keys of its own. */
static bool check_kind(struct reader *reader, const struct node *node)
{
    static const char *const built_in_keys[] = {"input", "window",   "group_by",
                                                "where", "measures", "asserts"};
    static const char *const query_keys[] = {"key", "time", "tolerance", "ignore", "timeout", "timescale"};
    const struct contract *contract = reader->context;
    bool has_query = has_key(node, "sql") || has_key(node, "command") || has_key(node, "truth");
    for (size_t i = 0; i < COUNT_OF(built_in_keys); i++) {
        if (has_query && has_key(node, built_in_keys[i])) {
            return node_error(node_find(node, built_in_keys[i])->name, reader->error,
                              "`%s` is for a built-in metric, and not for one with sql, command or truth",
                              built_in_keys[i]);
        }
    }
    for (size_t i = 0; i < COUNT_OF(query_keys); i++) {
        if (!has_query && has_key(node, query_keys[i])) {
            return node_error(node_find(node, query_keys[i])->name, reader->error,
                              "`%s` is for a metric with sql, command or truth", query_keys[i]);
        }
    }
    return has_query || node->kind != NODE_MAP || contract->input_count == 1 || has_key(node, "input") ||
           node_error(node, reader->error,
                      "the contract has several inputs, so say which with `input: NAME`");
}

static bool read_metric(struct reader *reader, const struct node *node, struct metric *metric)
{
    struct contract *contract = reader->context;
    *metric =
        (struct metric){.input = reader->input = contract->inputs, .backpressure = BACKPRESSURE_UNSTATED};
    if (!check_kind(reader, node) || !keys_read(reader, node, metric_keys, metric)) {
        return false;
    }
    const char *missing = !has_key(node, "window")     ? "window"
                          : !has_key(node, "measures") ? "measures"
                                                       : NULL;
    if (metric->query == NULL && missing != NULL) {
        return node_error(node, reader->error,
                          "the key '%s' is missing (a metric needs window and measures, or else sql)",
                          missing);
    }
    const struct lateness *lateness = &metric->lateness;
    if (metric->query == NULL && !grid_has_windows(&metric->grid) &&
        (lateness->policy == LATENESS_SIDE_OUTPUT || lateness->max_dropped.value.units != 0 ||
         lateness->horizon_ms > 0)) {
        return node_error(node_find(node, "lateness"), reader->error,
                          "with window: none no event is too late to count, so max_dropped, horizon and "
                          "side_output do not apply");
    }
    return contract_find_metric(contract, span_of(metric->name)) < 0 ||
           node_error(node, reader->error, "there are two metrics named %s", metric->name);
}

bool read_metrics(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    (void)key;
    struct contract *contract = target;
    if (contract->input_count == 0) {
        return node_error(node->name, reader->error,
                          "the key 'events' is missing (what an event is; for several, `inputs`)");
    }
    if (!keys_expect(reader, node, NODE_LIST)) {
        return false;
    }
    if (node->count == 0 || node->count > METRICS_MAX) {
        return node_error(node, reader->error, "a contract needs at least one metric, and the limit is %d",
                          METRICS_MAX);
    }
    contract->metrics = arena_new(reader->arena, node->count, sizeof *contract->metrics);
    for (const struct node *item = node->first; item != NULL; item = item->next, contract->metric_count++) {
        if (!read_metric(reader, item, &contract->metrics[contract->metric_count])) {
            return false;
        }
    }
    return true;
}
