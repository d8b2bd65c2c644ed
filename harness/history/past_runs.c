#include "history/past_runs.h"

#include "history/connection.h"

static struct sql_value exact_text(struct arena *arena, struct decimal value)
{
    struct buffer text = {0};
    if (!decimal_is_null(value)) {
        decimal_write(&text, value);
    }
    const char *digits = buffer_move_text(&text, arena);
    return TEXT(digits);
}

void past_runs_add_totals(const struct run_entry *entry)
{
    const struct judgement *judgement = entry->judgement;
    struct arena *arena = entry->arena;
    for (size_t i = 0; i < judgement->totals.count; i++) {
        const struct measure_total *item = &judgement->totals.items[i];
        const struct comparison *comparison = item->comparison;
        if (comparison == cell_view_comparison(judgement->analysis, comparison->metric_index)) {
            database_execute(
                &entry->history->database, "INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                WITH(TEXT(judgement->analysis->contract->name), TEXT(comparison->metric->name),
                     INTEGER(entry->run), TEXT(item->measure->name),
                     TEXT(measure_kind_names[item->measure->kind]), exact_text(arena, item->total.expected),
                     exact_text(arena, item->total.published), exact_text(arena, item->total.over),
                     exact_text(arena, item->total.under)));
        }
    }
}

static void read_totals(struct database *database, const struct catalog_entry *entry, int64_t id,
                        struct past_run *run)
{
    struct past_total totals[MEASURES_MAX];
    struct rows rows =
        database_query(database,
                       "SELECT measure, expected, published, too_high, too_low FROM totals "
                       "WHERE contract = ? AND metric = ? AND run = ? ORDER BY kind <> 'sum', rowid",
                       WITH(TEXT(entry->contract), TEXT(entry->metric), INTEGER(id)));
    while (run->total_count < MEASURES_MAX && rows_next(&rows)) {
        struct past_total *total = &totals[run->total_count++];
        const char **const texts[] = {&total->measure, &total->expected, &total->published, &total->over,
                                      &total->under};
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            *texts[i] = rows_text(&rows);
        }
    }
    rows_close(&rows);
    run->totals = arena_copy(&database->arena, totals, run->total_count, sizeof *totals);
}

struct past_runs past_runs_read(struct history *history, const struct catalog_entry *entry, bool drills,
                                size_t most)
{
    struct database *database = &history->database;
    struct past_run *runs = arena_new(&database->arena, most, sizeof *runs);
    size_t first = most;
    bool is_cut = false;
    struct rows rows = database_query(database,
                                      "SELECT run, v.verdict, at_ms, source, packet, ifnull(compared, 0), "
                                      "ifnull(mismatched, 0), summary FROM verdicts v "
                                      "JOIN runs ON id = run WHERE v.contract = ? AND metric = ? AND (source "
                                      "GLOB 'run *') = ? ORDER BY run DESC",
                                      WITH(TEXT(entry->contract), TEXT(entry->metric), INTEGER(drills)));
    while (rows_next(&rows)) {
        if (first == 0) {
            is_cut = true;
            break;
        }
        struct past_run *run = &runs[--first];
        int64_t id = rows_integer(&rows);
        run->verdict = catalog_read_verdict(&rows);
        run->summary = rows_text(&rows);
        read_totals(database, entry, id, run);
    }
    rows_close(&rows);
    return (struct past_runs){runs + first, most - first, is_cut};
}
