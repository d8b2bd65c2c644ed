#include "compare/cell_view.h"
#include "packet/verdict_tables.h"
#include "report/report.h"
#include "report/text/cell.h"
#include "wire/json/write.h"

struct packed_row {
    struct buffer row;
    struct buffer text;
};

/* Takes what was written to `text` as the next column; "null" is SQL's NULL. */
static void end_column(struct packed_row *builder)
{
    struct span text = buffer_span(&builder->text);
    pack_span(&builder->row, span_is(text, "null") || text.length == 0 ? (struct span){0} : text);
    builder->text.length = 0;
}

static void add_time(struct packed_row *builder, int64_t time_ms)
{
    if (calendar_is_time(time_ms)) {
        calendar_write(&builder->text, time_ms, false);
    }
    end_column(builder);
}

static void add_values(struct packed_row *builder, const struct metric *metric,
                       const struct decimal *expected, const struct decimal *observed)
{
    cell_values_json(&builder->text, metric, expected);
    end_column(builder);
    cell_values_json(&builder->text, metric, observed);
    end_column(builder);
}

static void store_cells(struct verdict_tables *store, struct packed_row *builder,
                        const struct comparison *comparison)
{
    const struct metric *metric = comparison->metric;
    uint32_t *order = cell_order(comparison);
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        struct cell_view cell = cell_at(comparison, order[i]);

        struct decimal expected[MEASURES_MAX];
        if (cell.state == CELL_LEFT_OUT) {
            continue;
        }

        builder->row.length = 0;
        pack_span(&builder->row, span_of(comparison->side == SIDE_RESULTS ? "results" : "baseline"));
        pack_span(&builder->row, span_of(metric->name));
        add_time(builder, cell.key.window.start_ms);
        add_time(builder, cell.key.window.end_ms);
        cell_group_json(&builder->text, metric, cell.key.group);
        end_column(builder);
        pack_span(&builder->row, span_of(cell_state_names[cell.state]));
        add_values(builder, metric, cell_expected(&cell, expected), cell.published);
        verdict_tables_add(store, VERDICT_TABLE_CELLS, buffer_span(&builder->row));
    }
    free(order);
}

static void store_finding(struct verdict_tables *store, struct packed_row *builder,
                          const struct finding *finding)
{
    builder->row.length = 0;
    pack_span(&builder->row, span_of(finding->check));
    pack_span(&builder->row, span_of(finding->metric != NULL ? finding->metric->name : NULL));
    add_time(builder, finding->cell.window.start_ms);
    cell_group_json(&builder->text, finding->metric, finding->cell.group);
    end_column(builder);
    pack_span(&builder->row, span_of(severity_names[finding->severity]));
    pack_span(&builder->row, span_of(finding->cause));
    pack_span(&builder->row, span_of(evidence_names[finding->evidence]));
    add_values(builder, finding->metric, finding->expected, finding->observed);
    buffer_add_char(&builder->text, '[');
    for (size_t i = 0; i < finding->event_ids.count; i++) {
        json_put_text(&builder->text, NULL, finding->event_ids.items[i]);
    }
    buffer_add_char(&builder->text, ']');
    end_column(builder);
    pack_span(&builder->row, span_of(finding->detail));
    verdict_tables_add(store, VERDICT_TABLE_FINDINGS, buffer_span(&builder->row));
}

/* A row with no evidence stands for the rest of a bug's findings. */
static void store_omission(struct verdict_tables *store, struct packed_row *builder,
                           const struct finding *head, size_t count)
{
    buffer_printf(&builder->text,
                  "%zu more findings are left out; `paritydrill export PACKET findings` prints them all",
                  count);
    const char *const columns[] = {head->check,
                                   head->metric != NULL ? head->metric->name : NULL,
                                   NULL,
                                   NULL,
                                   severity_names[head->severity],
                                   head->cause,
                                   NULL,
                                   NULL,
                                   NULL,
                                   "[]"};
    builder->row.length = 0;
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        pack_span(&builder->row, span_of(columns[i]));
    }
    end_column(builder);
    verdict_tables_add(store, VERDICT_TABLE_FINDINGS, buffer_span(&builder->row));
}

static void store_findings(struct verdict_tables *store, struct packed_row *builder,
                           const struct judgement *judgement)
{
    size_t most = report_findings_per_bug(judgement);
    for (struct bug bug = {0}; bug_next(&judgement->findings, &bug);) {
        for (size_t i = 0; i < bug.count && i < most; i++) {
            store_finding(store, builder, &bug.findings[i]);
        }
        if (bug.count > most) {
            store_omission(store, builder, bug.findings, bug.count - most);
        }
    }
}

bool report_store(const struct judgement *judgement, struct error *error)
{
    const struct analysis *analysis = judgement->analysis;
    struct verdict_tables *store = verdict_tables_open(packet_path(analysis->packet));
    struct packed_row builder = {0};
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        store_cells(store, &builder, analysis->comparisons.items[i]);
    }
    store_findings(store, &builder, judgement);
    buffer_free(&builder.row);
    buffer_free(&builder.text);
    return verdict_tables_close(store, error);
}
