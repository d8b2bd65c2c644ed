#include "base/clock.h"
#include "cli/flags/shared.h"
#include "events/event_files.h"
#include "recompute/sorted_cells.h"
#include "report/text/cell.h"
#include "sql/query.h"
#include "truth/truth.h"
#include "wire/json/write.h"
#include "wire/record_list.h"

enum {
    BAD_RECORDS_SHOWN = 100,
    FLUSH_BYTES = 1 << 16
};

static const struct flag flags[] = {
    {"--events", "[INPUT=]FILE", "the events: JSON Lines, CSV, a Kafka dump...; - for standard input",
     .repeats = true},
    {"--sql", "ENGINE", "print the contract as SQL for duckdb or spark, and read nothing"},
    {0},
};

static void write_cell(struct buffer *out, const struct metric *metric, struct cell_key key,
                       const struct decimal *figures)
{
    buffer_add_char(out, '{');
    json_put_text(out, "metric", metric->name);
    json_put_time(out, "window_start", key.window.start_ms);
    json_put_time(out, "window_end", key.window.end_ms);
    json_put(out, "group");
    cell_group_json(out, metric, key.group);
    json_put(out, "values");
    cell_values_json(out, metric, figures);
    buffer_add_text(out, "}\n");
}

static bool print_cells(const struct contract *contract, size_t metric, struct sorted_cells *cells,
                        const struct selection *selection, struct error *error)
{
    struct buffer out = {0};
    struct sorted_cell cell;
    enum read_result result = READ_OK;
    while (result == READ_OK && (result = sorted_cells_next(cells, &cell, error)) == READ_OK) {
        if (cell.key.window.start_ms >= selection->windows[metric].since_ms &&
            cell.key.window.start_ms < selection->windows[metric].until_ms &&
            cell_group_is_sampled(cell.key.group, selection->sample_ppm)) {
            write_cell(&out, &contract->metrics[metric], cell.key, cell.figures);
        }
        if (out.length >= FLUSH_BYTES) {
            result = console_print(buffer_span(&out), error) ? READ_OK : READ_FAILED;
            out.length = 0;
        }
    }
    bool ok = result == READ_END && console_print(buffer_span(&out), error);
    buffer_free(&out);
    return ok;
}

static bool print_rows(struct truth *truth, struct time_range times, int64_t sample_ppm, struct error *error)
{
    struct columns *columns = &truth->columns;
    struct buffer out = {0};
    bool ok = true;
    uint32_t *order = columns_order_keys(columns);
    for (size_t i = 0; ok && i < interner_count(&columns->keys); i++) {
        struct span key = interner_key(&columns->keys, order[i]);
        for (const struct table_row *row = row_table_first(&truth->expected, order[i]); row != NULL;
             row = row_table_next(&truth->expected, row)) {
            struct decimal figure = columns_add_values(columns, row->values);
            bool is_selected = cell_group_is_sampled(key, sample_ppm) &&
                               (row->time_ms == TIME_NONE ||
                                (row->time_ms >= times.since_ms && row->time_ms < times.until_ms));
            for (uint32_t copy = 0; is_selected && copy < row->copies; copy++) {
                write_cell(&out, &columns->metric, (struct cell_key){WINDOW_NONE, key}, &figure);
            }
        }
        if (out.length >= FLUSH_BYTES) {
            ok = console_print(buffer_span(&out), error);
            out.length = 0;
        }
    }
    ok = ok && console_print(buffer_span(&out), error);
    free(order);
    buffer_free(&out);
    return ok;
}

/* A query reads the events again, and they may have come from a pipe. */
struct kept_events {
    struct record_sink ledger;
    struct record_list records;
};

static bool keep_event(void *context, const struct record *record, struct error *error)
{
    struct kept_events *kept = context;
    struct record_sink list = record_list_sink(&kept->records);
    return list.take(list.context, record, error) && kept->ledger.take(kept->ledger.context, record, error);
}

/* All are computed before any is printed, so that an overflow cannot leave half of the output. */
static bool print_metrics(const struct setup *setup, struct ledger *ledger, struct record_list *records,
                          const struct selection *selection, struct workflow *workflow, struct error *error)
{
    const struct contract *contract = setup->contract;
    struct sorted_cells *cells[METRICS_MAX] = {0};
    struct truth *truths[METRICS_MAX] = {0};
    struct arrivals arrivals = {0};
    if (contract_has_query(contract)) {
        clock_catch_signals(); /* so that its files are removed */
    }
    bool ok = !contract_has_query(contract) ||
              arrivals_read(&arrivals, ledger, (struct record_source){record_list_read, records}, error);
    for (size_t i = 0; ok && i < contract->metric_count; i++) {
        const struct query *query = contract->metrics[i].query;
        ok = query == NULL ? sorted_cells_new(&cells[i], ledger, i, error)
             : query->truth != TRUTH_CALM_RUN
                 ? truth_open(&truths[i], &(struct truth_request){setup, i, &arrivals}, error)
                 : error_set(error, "the truth of %s is a run of the pipeline, which batch does not make",
                             contract->metrics[i].name);
    }
    workflow_set_activity(workflow, NULL);
    for (size_t i = 0; i < contract->metric_count; i++) {
        ok = ok &&
             (truths[i] != NULL ? print_rows(truths[i], selection->windows[i], selection->sample_ppm, error)
                                : print_cells(contract, i, cells[i], selection, error));
        sorted_cells_free(cells[i]);
        truth_free(truths[i]);
    }
    free(arrivals.items);
    return ok;
}

static void write_notes(struct buffer *notes, const char *const *paths, const struct ledger *ledger,
                        const struct selection *selection)
{
    ledger_write_notes(ledger, notes);
    for (size_t i = 0; i < ledger->bad_records.count && i < BAD_RECORDS_SHOWN; i++) {
        const struct bad_record *bad = &ledger->bad_records.items[i];
        buffer_printf(notes, "%s, %s: skipped: %s\n", paths[bad->input], bad->place, bad->problem);
    }
    if (ledger_bad_count(ledger) > 0) {
        buffer_printf(notes,
                      "of %lld records, %lld are malformed and %lld are of a rejected schema version\n",
                      (long long)ledger->input_count, (long long)ledger->classes[EVENT_MALFORMED],
                      (long long)ledger->classes[EVENT_REJECTED_SCHEMA]);
    }
    if (selection->sample_ppm != INT64_MAX) {
        buffer_printf(notes, "this is a sample: %g%% of the groups\n", (double)selection->sample_ppm / 1e4);
    }
}

static bool compute(const struct setup *setup, const char *const *paths, struct spelling_hints hints,
                    const struct selection *selection, struct workflow *workflow, struct error *error)
{
    struct ledger *ledger = NULL;
    struct buffer notes = {0};
    struct kept_events kept = {0};
    bool ok = event_files_require(paths, "--events", setup->contract, error) &&
              ledger_new(&ledger, setup, LEDGER_FOR_BATCH, error);
    kept.ledger = ok ? ledger_input(ledger) : kept.ledger;
    ok = ok &&
         event_files_read(&(struct event_files){setup, paths, hints, &notes},
                          contract_has_query(setup->contract) ? (struct record_sink){keep_event, &kept}
                                                              : kept.ledger,
                          error) &&
         ledger_settle(ledger, error) && ledger_check_contract(ledger, paths, error) &&
         print_metrics(setup, ledger, &kept.records, selection, workflow, error);
    buffer_free(&kept.records.packed);
    workflow_set_activity(workflow, NULL);
    if (ok) {
        write_notes(&notes, paths, ledger, selection);
        console_say("paritydrill: ", buffer_span(&notes));
    }
    buffer_free(&notes);
    ledger_free(ledger);
    return ok;
}

static bool print_sql(struct invocation *invocation, const struct contract *contract,
                      const char *const *paths, const struct selection *selection, struct error *error)
{
    int dialect = 0;
    if (!invocation_read(invocation, &(struct key){"--sql", read_choice, .choices = dialect_names}, &dialect,
                         error)) {
        return false;
    }
    if (selection->sample_ppm != INT64_MAX) {
        return error_set(error, "--sql takes no --sample; give that to reconcile");
    }
    struct buffer out = {0};
    const struct query_request request = {&dialects[dialect], contract, paths, selection->windows};
    bool ok = query_write(&out, &request, error) && console_print(buffer_span(&out), error);
    buffer_free(&out);
    return ok;
}

static bool run(struct invocation *invocation, struct error *error)
{
    struct selection selection;
    struct setup *setup = NULL;
    struct setup_request request = workflow_setup_request(&invocation->workflow);
    request.sources[DOCUMENT_CONTRACT].path = invocation->operands.items[0];
    struct workflow *workflow = &invocation->workflow;
    struct selection_request selected = selection_flags_read(invocation);
    struct spelling_hints hints;
    workflow_set_activity(workflow, "batch");
    struct text_list events = invocation_texts(invocation, "--events");
    const char *paths[INPUTS_MAX] = {0};
    bool as_sql = invocation_has(invocation, "--sql");
    bool ok = (events.count > 0 || as_sql || error_set(error, "batch needs --events FILE")) &&
              table_flags_read(invocation, &hints, error) && setup_load(&setup, &request, error) &&
              selection_read(&selection, workflow, &selected, setup->contract, error) &&
              event_files_assign(paths, events, "--events", setup->contract, error) &&
              (as_sql ? print_sql(invocation, setup->contract, paths, &selection, error)
                      : compute(setup, paths, hints, &selection, workflow, error));
    setup_free(setup);
    return ok;
}

const struct command command_batch = {
    .name = "batch",
    .operands = "CONTRACT",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Print the expected figures for a file of events, one line of JSON for each cell.",
    .examples = "paritydrill batch contract.yaml --events events.jsonl.gz\n"
                "kcat -C -b localhost -t receipts -J -e | paritydrill batch contract.yaml --events -\n"
                "paritydrill batch contract.yaml --sql duckdb --events 'events/*.jsonl' | duckdb",
    .flags = {flags, selection_flags, table_flags, resource_flags, override_flags},
    .run = run,
};
