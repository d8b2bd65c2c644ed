#include "sql/query.h"

#include "spec/result_layout.h"
#include "sql/conditions.h"
#include "sql/events.h"
#include "sql/windows.h"

enum {
    PLACES_MAX = 18, /* of any figure, which leaves 20 digits before the point */
    AVERAGE_PLACES = 12
};

struct operand {
    const char *text;
    int factors; /* the most decimal fields that are multiplied in it */
    bool has_fraction;
};

static struct operand write_expression(struct sql_script *script, const struct expression *expression)
{
    struct operand stack[EXPRESSION_TERMS_MAX] = {0};
    size_t depth = 0;
    for (size_t i = 0; i < expression->count; i++) {
        const struct term *term = &expression->terms[i];
        if (term->operation == 'c') {
            stack[depth++] = (struct operand){script_number(script, term->constant), 0,
                                              decimal_trim(term->constant).scale > 0};
        } else if (term->operation == 'n') {
            bool is_decimal = script->input->fields[term->name].type == FIELD_DECIMAL;
            stack[depth++] =
                (struct operand){script_column(script, term->name, "number"), is_decimal, is_decimal};
        } else if (depth >= 2) {
            struct operand right = stack[--depth];
            struct operand *left = &stack[depth - 1];
            *left = (struct operand){SQL(script, "(%s %c %s)", left->text, term->operation, right.text),
                                     term->operation == '*' ? left->factors + right.factors
                                                            : GREATER(left->factors, right.factors),
                                     left->has_fraction || right.has_fraction};
        }
    }
    return stack[0];
}

/* A product has as many places as its factors together. */
static int choose_places(struct sql_script *script)
{
    int factors = 1;
    for (size_t i = 0; i < script->contract->metric_count; i++) {
        const struct metric *metric = &script->contract->metrics[i];
        script->input = metric->input;
        for (size_t j = 0; j < metric->measure_count; j++) {
            int own = write_expression(script, &metric->measures[j].expression).factors;
            factors = GREATER(factors, own);
        }
    }
    return GREATER(PLACES_MAX / factors, 1);
}

/* Figures leave as text, so that no writer of files rounds them. */
static const char *write_measure(struct sql_script *script, const struct measure *measure)
{
    const char *only = measure->where.count > 0
                           ? SQL(script, " FILTER (WHERE %s)", conditions_of(script, &measure->where))
                           : "";
    if (measure->kind == MEASURE_COUNT || measure->kind == MEASURE_COUNT_DISTINCT) {
        return SQL(script, "count(%s%s)%s", measure->kind == MEASURE_COUNT ? "" : "DISTINCT ",
                   measure->field == FIELD_NONE ? "*" : script_column(script, measure->field, "name"), only);
    }
    struct operand operand = write_expression(script, &measure->expression);
    if (measure->kind == MEASURE_AVG) {
        /* Spark's average has only four places more than its operand. */
        operand.text = SQL(script, "CAST(%s AS DECIMAL(34, %d))", operand.text, AVERAGE_PLACES);
    }
    const char *figure = SQL(script, "%s(%s)%s", measure_kind_names[measure->kind], operand.text, only);
    figure = measure->empty_is_zero ? SQL(script, "coalesce(%s, 0)", figure) : figure;
    return measure->kind == MEASURE_AVG
               ? script_trim(script, SQL(script, "CAST(%s AS DECIMAL(38, %d))", figure, AVERAGE_PLACES),
                             AVERAGE_PLACES)
               : script_trim(script, figure, operand.has_fraction);
}

static const char *name_column(struct sql_script *script, const char *columns, const char *value,
                               const char *name)
{
    return script_list(script, columns,
                       SQL(script, "%s AS %s", value, dialect_name(script->dialect, &script->arena, name)));
}

static void write_metric(struct sql_script *script, const struct query_request *request,
                         const struct metric *metric)
{
    const struct contract *contract = script->contract;
    struct time_range windows = request->windows[metric - contract->metrics];
    const char *view = dialect_name(script->dialect, &script->arena, metric->name);
    script_open_view(script, view,
                     SQL(script, "%s WHERE %s", script_view(script, "paritydrill_events"),
                         conditions_of(script, &metric->where)));
    const char *columns = name_column(script, NULL, script_text(script, span_of(metric->name)),
                                      layout_own_column(metric, "_metric"));
    if (grid_has_windows(&metric->grid)) {
        windows_place(script, &metric->grid,
                      metric->clock == CLOCK_EVENT ? script_column(script, script->input->time, "number")
                                                   : "kafka_ms",
                      windows.since_ms, windows.until_ms);
        columns =
            name_column(script, columns, script_fill(script, script->dialect->time_text, "start_ms", NULL),
                        "window_start");
    } else {
        /* Grouping by a constant gives no row for no events. */
        script_step(script, "*, 0 AS start_ms", "");
    }
    const char *keys = "start_ms";
    for (size_t i = 0; i < metric->group_by.count; i++) {
        int field = metric->group_by.items[i];
        const char *name = script_column(script, field, "name");
        keys = SQL(script, "%s, %s", keys, name);
        if (script->input->fields[field].type == FIELD_TIMESTAMP) {
            name = script_fill(script, script->dialect->time_text, SQL(script, "CAST(%s AS BIGINT)", name),
                               NULL);
        }
        columns = name_column(script, columns, name, script->input->fields[field].path);
    }
    for (size_t i = 0; i < metric->measure_count; i++) {
        columns = name_column(script, columns, write_measure(script, &metric->measures[i]),
                              metric->measures[i].name);
    }
    const char *range = NULL;
    if (windows.since_ms != TIME_NONE) {
        range = SQL(script, "start_ms >= %lld", (long long)windows.since_ms);
    }
    if (windows.until_ms != INT64_MAX) {
        range = script_and(script, range, SQL(script, "start_ms < %lld", (long long)windows.until_ms));
    }
    script_close_view(
        script, columns,
        SQL(script, "%sGROUP BY %s", range != NULL ? SQL(script, "WHERE %s\n", range) : "", keys));
    buffer_printf(script->out, "\n%s\n",
                  script_fill(script, script->dialect->save, view,
                              script_text(script, span_of(SQL(script, "%s.jsonl", metric->name)))));
}

static bool check(const struct input *input, const char *events, struct error *error)
{
    bool needs_kafka_time = input->uses_kafka_time;
    for (size_t i = 0; i < input->field_count; i++) {
        needs_kafka_time |= strcmp(input->fields[i].path, "@timestamp") == 0;
    }
    if (input->dedup.within_ms > 0) {
        return error_set(error,
                         "SQL cannot say dedup.within, which follows the events one by one; to remember "
                         "every ID, add --set %s.dedup.within=null",
                         input->yaml_path);
    }
    if (wire_has_schemas(&input->wire)) {
        return error_set(error,
                         "the SQL reads JSON, and this contract's events are %s; give the engine the "
                         "events as JSON, with a contract for that",
                         wire_title(&input->wire));
    }
    return !needs_kafka_time || events == NULL ||
           error_set(error,
                     "the contract uses the Kafka timestamp, which JSON Lines lack; leave out --events, "
                     "and give the view `records` a column kafka_ms");
}

static bool write_events(struct sql_script *script, const char *path, struct error *error)
{
    script->has_own_view = path == NULL;
    if (path == NULL && script->input->changes == CHANGES_UPSERT) {
        buffer_add_text(
            script->out,
            "-- `records` also needs `kafka_key`, the ID as text. A tombstone has a null `value`.\n");
    }
    if (path != NULL) {
        buffer_printf(script->out, "\nCREATE OR REPLACE TEMPORARY VIEW %s AS\n%s;\n",
                      script_view(script, "records"),
                      script_fill(script, script->dialect->read_file, script_text(script, span_of(path)),
                                  dialect_name(script->dialect, &script->arena, path)));
    }
    return check(script->input, path, error) && events_write_views(script, error);
}

/* An input that no built-in metric reads gets no views. */
static bool write_input(struct sql_script *script, const struct query_request *request, struct error *error)
{
    bool has_views = false;
    for (size_t i = 0; i < request->contract->metric_count; i++) {
        const struct metric *metric = &request->contract->metrics[i];
        if (metric->query != NULL || metric->input != script->input) {
            continue;
        }
        if (!has_views && !write_events(script, request->events[script->input->index], error)) {
            return script->input->is_one_of_several && error_prefix(error, "%s", script->input->yaml_path);
        }
        has_views = true;
        write_metric(script, request, metric);
    }
    return true;
}

bool query_write(struct buffer *out, const struct query_request *request, struct error *error)
{
    size_t built_in = 0;
    for (size_t i = 0; i < request->contract->metric_count; i++) {
        built_in += request->contract->metrics[i].query == NULL;
    }
    if (built_in == 0) {
        return error_set(
            error, "--sql writes the metrics that have windows and measures, and this contract has none");
    }
    const struct dialect *dialect = request->dialect;
    struct sql_script script = {dialect, request->contract, out};
    script.places = choose_places(&script);
    buffer_printf(
        out,
        "-- Made by paritydrill batch --sql. It reads `records`, a row for each record: `value`, its JSON\n"
        "-- text, and `arrival`, anything that sorts in order of arrival. It writes METRIC.jsonl for each\n"
        "-- metric. The view paritydrill_rejected holds the records that do not fit the contract.\n%s",
        dialect->settings);
    if (request->contract->input_count > 1) {
        buffer_add_text(out, "-- Each input has its own such views, whose names end in _INPUT.\n");
    }
    bool ok = true;
    for (size_t i = 0; ok && i < request->contract->input_count; i++) {
        script.input = &request->contract->inputs[i];
        ok = write_input(&script, request, error);
    }
    arena_free(&script.arena);
    return ok;
}
