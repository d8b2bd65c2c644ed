#include "cli/flags/shared.h"
#include "events/event_files.h"
#include "recompute/sorted_cells.h"
#include "report/text/cell.h"
#include "sql/query.h"
#include "wire/json/write.h"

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

static void write_cell(struct buffer *out, const struct metric *metric, const struct sorted_cell *cell)
{
    buffer_add_char(out, '{');
    json_put_text(out, "metric", metric->name);
    json_put_time(out, "window_start", cell->key.window.start_ms);
    json_put_time(out, "window_end", cell->key.window.end_ms);
    json_put(out, "group");
    cell_group_json(out, metric, cell->key.group);
    json_put(out, "values");
    cell_values_json(out, metric, cell->figures);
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
            write_cell(&out, &contract->metrics[metric], &cell);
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

/* All are computed before any is printed, so that an overflow cannot leave half of the output. */
static bool print_metrics(struct ledger *ledger, const struct selection *selection, struct workflow *workflow,
                          struct error *error)
{
    size_t count = ledger->contract->metric_count;
    struct sorted_cells *cells[METRICS_MAX] = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = sorted_cells_new(&cells[i], ledger, i, error);
    }
    workflow_set_activity(workflow, NULL);
    for (size_t i = 0; i < count; i++) {
        ok = ok && print_cells(ledger->contract, i, cells[i], selection, error);
        sorted_cells_free(cells[i]);
    }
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
    bool ok =
        event_files_require(paths, "--events", setup->contract, error) &&
        ledger_new(&ledger, setup, false, error) &&
        event_files_read(&(struct event_files){setup, paths, hints, &notes}, ledger_input(ledger), error) &&
        ledger_settle(ledger, error) && ledger_check_contract(ledger, paths, error) &&
        print_metrics(ledger, selection, workflow, error);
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
