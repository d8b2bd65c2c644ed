#include "cli/selection.h"
#include "codec/json_write.h"
#include "parity/sheet.h"
#include "report/cell_text.h"

enum {
    BAD_RECORDS_SHOWN = 100,
    FLUSH_BYTES = 1 << 16
};

static const struct flag flags[] = {
    {"--events", "FILE", "the events: JSON Lines, CSV, a Kafka dump...; - for standard input"},
    {0},
};

static bool add_entry(void *context, const struct entry *entry, struct error *error)
{
    return !entry_counts(entry) || sheet_add_at(context, entry->time_ms, entry, error);
}

static void write_cell(struct buffer *out, const struct contract *contract, const struct sheet *sheet,
                       uint32_t index)
{
    struct decimal figures[MEASURES_MAX];
    sheet_figures(sheet, index, figures);
    buffer_add_char(out, '{');
    json_put_text(out, "metric", sheet->metric->name);
    json_put_time(out, "window_start", sheet->cells.items[index].window.start_ms);
    json_put_time(out, "window_end", sheet->cells.items[index].window.end_ms);
    json_put(out, "group");
    cell_group_json(out, contract, sheet->metric, sheet_group(sheet, index));
    json_put(out, "values");
    cell_values_json(out, sheet->metric, figures);
    buffer_add_text(out, "}\n");
}

static bool print_sheet(const struct contract *contract, const struct sheet *sheet,
                        const struct selection_options *options, struct error *error)
{
    struct buffer out = {0};
    uint32_t *order = sheet_order(sheet);
    bool ok = true;
    for (size_t i = 0; ok && i < sheet->cells.count; i++) {
        int64_t start_ms = sheet->cells.items[order[i]].window.start_ms;
        if (start_ms >= options->since_ms && start_ms < options->until_ms &&
            sheet_samples(sheet_group(sheet, order[i]), options->sample_ppm)) {
            write_cell(&out, contract, sheet, order[i]);
        }
        if (out.length >= FLUSH_BYTES || i + 1 == sheet->cells.count) {
            ok = command_print(buffer_span(&out), error);
            out.length = 0;
        }
    }
    free(order);
    buffer_free(&out);
    return ok;
}

/* All are computed before any is printed, so that an overflow cannot leave half an answer. */
static bool print_metrics(const struct ledger *ledger, const struct selection_options *options,
                          struct error *error)
{
    size_t count = ledger->contract->metric_count;
    struct sheet *sheets = memory_new(count, sizeof *sheets);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        sheet_init(&sheets[i], ledger, i);
        ok = ledger_walk(ledger, i, add_entry, &sheets[i], error);
    }
    for (size_t i = 0; i < count; i++) {
        ok = ok && print_sheet(ledger->contract, &sheets[i], options, error);
        sheet_free(&sheets[i]);
    }
    free(sheets);
    return ok;
}

static void write_notes(struct buffer *notes, const char *path, const struct ledger *ledger,
                        const struct selection_options *options)
{
    const struct audit *audit = &ledger->audit;
    audit_write_notes(audit, notes);
    for (size_t i = 0; i < audit->bad_records.count && i < BAD_RECORDS_SHOWN; i++) {
        buffer_printf(notes, "%s, %s: skipped: %s\n", path, audit->bad_records.items[i].place,
                      audit->bad_records.items[i].problem);
    }
    if (audit->bad_records.count > 0) {
        buffer_printf(notes,
                      "of %lld records, %lld are malformed and %lld are of a rejected schema version\n",
                      (long long)ledger->input_count, (long long)ledger->classes[EVENT_MALFORMED],
                      (long long)ledger->classes[EVENT_REJECTED_SCHEMA]);
    }
    if (options->sample_ppm != INT64_MAX) {
        buffer_printf(notes, "this is a sample: %g%% of the groups\n", (double)options->sample_ppm / 1e4);
    }
}

static bool compute(const struct contract *contract, const char *path,
                    const struct selection_options *options, struct error *error)
{
    struct ledger *ledger = NULL;
    struct dump_request request = {.path = path, .hints = options->hints};
    dump_request_events(&request, contract);
    bool ok = ledger_new(&ledger, contract, false, error) &&
              dump_read(&request, ledger_input(ledger), error) &&
              (audit_check_contract(&ledger->audit, error) || error_prefix(error, "%s", path)) &&
              ledger_settle(ledger, error) && print_metrics(ledger, options, error);
    if (ok) {
        write_notes(&request.notes, path, ledger, options);
        command_say("paritydrill: ", buffer_span(&request.notes));
    }
    dump_request_free(&request);
    ledger_free(ledger);
    return ok;
}

static int run(struct invocation *invocation)
{
    struct error error;
    struct selection_options options;
    struct setup *setup = NULL;
    struct setup_request request = {.sources[DOCUMENT_CONTRACT].path = invocation->operands.items[0],
                                    .overrides = invocation_texts(invocation, "--set")};
    const char *events = invocation_text(invocation, "--events");
    bool ok = (events != NULL || error_set(&error, "batch needs --events FILE")) &&
              selection_read(invocation, &options, &error) && setup_load(&setup, &request, &error) &&
              compute(setup->contract, events, &options, &error);
    setup_free(setup);
    return ok ? EXIT_PASS : command_fail(&error);
}

const struct command command_batch = {
    .name = "batch",
    .operands = "CONTRACT",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Print the batch answer for a file of events, one line of JSON for each cell.",
    .examples = "paritydrill batch contract.yaml --events events.jsonl.gz\n"
                "kcat -C -b localhost -t receipts -J -e | paritydrill batch contract.yaml --events -",
    .flags = {flags, selection_flags, override_flags},
    .run = run,
};
