#include "history/catalog.h"

#include "history/connection.h"

static const char *describe_computation(const struct metric *metric, struct arena *arena)
{
    struct buffer text = {0};
    for (size_t i = 0; i < metric->measure_count; i++) {
        buffer_separate(&text, ", ");
        buffer_printf(&text, "%s (%s)", metric->measures[i].name,
                      measure_kind_names[metric->measures[i].kind]);
    }
    for (size_t i = 0; i < metric->group_by.count; i++) {
        buffer_printf(&text, i == 0 ? " by %s" : " and %s",
                      metric->input->fields[metric->group_by.items[i]].path);
    }
    if (metric->query == NULL && metric->input->is_one_of_several) {
        buffer_printf(&text, " from %s", metric->input->name);
    }
    if (!grid_has_windows(&metric->grid)) {
        buffer_add_text(&text, metric->query != NULL ? "the rows of a query" : ", as running totals");
        return buffer_move_text(&text, arena);
    }
    buffer_printf(&text, ", in %s windows", grid_size_text(arena, &metric->grid));
    if (metric->grid.every_ms != metric->grid.size_ms) {
        buffer_printf(&text, " every %s", grid_every_text(arena, &metric->grid));
    }
    buffer_printf(&text, " (%s)", zone_name(metric->grid.zone));
    return buffer_move_text(&text, arena);
}

static const char *describe_sla(const struct sla *sla, struct arena *arena)
{
    struct buffer text = {0};
    if (sla->freshness_ms > 0) {
        buffer_printf(&text, "freshness %s", calendar_duration_text(arena, sla->freshness_ms));
    }
    if (!decimal_is_null(sla->correctness.value) &&
        (sla->correctness.relative || sla->correctness.value.units > 0)) {
        struct decimal amount = sla->correctness.value;
        amount.scale -= sla->correctness.relative ? 2 : 0;
        buffer_separate(&text, ", ");
        buffer_add_text(&text, "correctness ");
        decimal_write(&text, amount);
        buffer_add_text(&text, sla->correctness.relative ? "%" : "");
    }
    if (sla->availability > 0) {
        buffer_separate(&text, ", ");
        buffer_printf(&text, "availability %.10g%%", 100 * sla->availability);
    }
    if (sla->restatement_ms > 0) {
        buffer_separate(&text, ", ");
        buffer_printf(&text, "restatement %s", calendar_duration_text(arena, sla->restatement_ms));
    }
    return buffer_move_text(&text, arena);
}

struct catalog_entry catalog_describe(const struct contract *contract, const struct metric *metric,
                                      struct arena *arena)
{
    return (struct catalog_entry){
        .contract = contract->name,
        .metric = metric->name,
        .version = contract->version,
        .definition = metric->definition,
        .computation = describe_computation(metric, arena),
        .owner = contract->owner_team,
        .contact = contract->owner_contact,
        .class_name = metric->class_name,
        .sla = describe_sla(&metric->sla, arena),
        .upstream = metric->upstream,
        .downstream = metric->downstream,
    };
}

static void put_lineage(struct history *history, const struct catalog_entry *entry, const char *direction,
                        struct text_list names)
{
    for (size_t i = 0; i < names.count; i++) {
        database_execute(
            &history->database, "INSERT INTO lineage VALUES (?, ?, ?, ?)",
            WITH(TEXT(entry->contract), TEXT(entry->metric), TEXT(direction), TEXT(names.items[i])));
    }
}

static void put_entry(struct history *history, const struct contract *contract, const struct metric *metric)
{
    struct catalog_entry entry = catalog_describe(contract, metric, &history->database.arena);
    database_execute(&history->database, "INSERT OR REPLACE INTO metrics VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     WITH(TEXT(entry.contract), TEXT(entry.metric), TEXT(entry.version),
                          TEXT(entry.definition), TEXT(entry.computation), TEXT(entry.owner),
                          TEXT(entry.contact), TEXT(entry.class_name), TEXT(entry.sla)));
    database_execute(&history->database, "DELETE FROM lineage WHERE contract = ? AND metric = ?",
                     WITH(TEXT(entry.contract), TEXT(entry.metric)));
    put_lineage(history, &entry, "upstream", entry.upstream);
    put_lineage(history, &entry, "downstream", entry.downstream);
}

void catalog_put(struct history *history, const struct contract *contract)
{
    for (size_t i = 0; i < contract->metric_count; i++) {
        put_entry(history, contract, &contract->metrics[i]);
    }
}

static struct text_list read_lineage(struct history *history, const struct catalog_entry *entry,
                                     const char *direction)
{
    LIST(const char *) names = {0};
    struct rows rows = database_query(
        &history->database,
        "SELECT name FROM lineage WHERE contract = ? AND metric = ? AND direction = ? ORDER BY rowid",
        WITH(TEXT(entry->contract), TEXT(entry->metric), TEXT(direction)));
    while (rows_next(&rows)) {
        LIST_PUSH(names, rows_text(&rows));
    }
    struct text_list kept = {
        arena_copy(&history->database.arena, names.items, names.count, sizeof *names.items), names.count};
    free(names.items);
    return kept;
}

void catalog_read(struct history *history, struct catalog *catalog)
{
    struct rows rows =
        database_query(&history->database,
                       "SELECT contract, metric, version, definition, computation, owner, contact, "
                       "class, sla FROM metrics ORDER BY contract, metric",
                       NULL);
    while (rows_next(&rows)) {
        struct catalog_entry entry = {0};
        const char **const texts[] = {&entry.contract,   &entry.metric,      &entry.version,
                                      &entry.definition, &entry.computation, &entry.owner,
                                      &entry.contact,    &entry.class_name,  &entry.sla};
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            *texts[i] = rows_text(&rows);
        }
        entry.upstream = read_lineage(history, &entry, "upstream");
        entry.downstream = read_lineage(history, &entry, "downstream");
        LIST_PUSH(*catalog, entry);
    }
}

struct catalog_verdict catalog_read_verdict(struct rows *rows)
{
    struct catalog_verdict verdict = {rows_text(rows)};
    verdict.at_ms = rows_integer(rows);
    verdict.source = rows_text(rows);
    verdict.packet = rows_text(rows);
    verdict.compared = rows_integer(rows);
    verdict.mismatched = rows_integer(rows);
    return verdict;
}

static struct catalog_verdict read_last_verdict(struct history *history, const struct sql_value *metric)
{
    struct catalog_verdict last = {0};
    struct rows rows =
        database_query(&history->database,
                       "SELECT v.verdict, at_ms, source, packet, compared, mismatched FROM verdicts v "
                       "JOIN runs ON id = run WHERE v.contract = ? AND metric = ? ORDER BY run DESC",
                       metric);
    if (rows_next(&rows)) {
        last = catalog_read_verdict(&rows);
    }
    rows_close(&rows);
    return last;
}

static void read_restatements(struct history *history, const struct sql_value *metric,
                              struct catalog_record *record)
{
    LIST(struct restatement) found = {0};
    struct rows rows =
        database_query(&history->database,
                       "SELECT at_ms, version, since_ms, until_ms, windows, cause, approver, target, "
                       "packet FROM restatements WHERE contract = ? AND metric = ? ORDER BY id",
                       metric);
    while (rows_next(&rows)) {
        struct restatement restatement = {.at_ms = rows_integer(&rows)};
        restatement.version = rows_text(&rows);
        restatement.since_ms = rows_integer(&rows);
        restatement.until_ms = rows_integer(&rows);
        restatement.windows = rows_integer(&rows);
        restatement.cause = rows_text(&rows);
        restatement.approver = rows_text(&rows);
        restatement.target = rows_text(&rows);
        restatement.packet = rows_text(&rows);
        LIST_PUSH(found, restatement);
    }
    record->restatements =
        arena_copy(&history->database.arena, found.items, found.count, sizeof *found.items);
    record->restatement_count = found.count;
    free(found.items);
}

struct catalog_record catalog_look_up(struct history *history, const struct catalog_entry *entry)
{
    const struct sql_value *metric = WITH(TEXT(entry->contract), TEXT(entry->metric));
    struct catalog_record record = {read_last_verdict(history, metric)};
    record.open_items = database_integer(
        &history->database,
        "SELECT count(*) FROM queue WHERE contract = ? AND (metric = ? OR metric IS NULL) AND state = 'open'",
        metric, TIME_NONE);
    read_restatements(history, metric, &record);
    return record;
}

bool catalog_add_restatement(const char *path, const struct contract *contract, const struct metric *metric,
                             const struct restatement *restatement, struct error *error)
{
    struct history *history = NULL;
    if (!history_open(&history, path, HISTORY_CREATE, error)) {
        return false;
    }
    /* The contract comes from a packet, and so may be older than the one that is stored. */
    if (database_integer(&history->database, "SELECT 1 FROM metrics WHERE contract = ? AND metric = ?",
                         WITH(TEXT(contract->name), TEXT(metric->name)), TIME_NONE) == TIME_NONE) {
        put_entry(history, contract, metric);
    }
    database_execute(
        &history->database,
        "INSERT INTO restatements SELECT NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11 WHERE ifnull("
        "(SELECT cause IS 'undo' FROM restatements WHERE contract = ?1 AND metric = ?2 AND version IS ?4 "
        "AND since_ms IS ?5 AND until_ms IS ?6 AND target IS ?10 AND (?5 IS NOT NULL OR packet IS ?11) ORDER "
        "BY id DESC), 1)",
        WITH(TEXT(contract->name), TEXT(metric->name), INTEGER(restatement->at_ms),
             TEXT(restatement->version), INTEGER(restatement->since_ms), INTEGER(restatement->until_ms),
             INTEGER(restatement->windows), TEXT(restatement->cause), TEXT(restatement->approver),
             TEXT(restatement->target), TEXT(restatement->packet)));
    return history_close(history, true, error);
}

bool catalog_add_undo(const char *path, const struct restatement_undo *undo, bool *found, struct error *error)
{
    struct history *history = NULL;
    if (!history_open(&history, path, HISTORY_CREATE, error)) {
        return false;
    }
    int64_t latest =
        database_integer(&history->database,
                         "SELECT max(id) FROM restatements WHERE packet = ? AND metric = ifnull(?, metric) "
                         "AND since_ms IS ifnull(?, since_ms) AND version IS ifnull(?, version) "
                         "AND at_ms <= ?",
                         WITH(TEXT(undo->packet), TEXT(undo->metric), INTEGER(undo->since_ms),
                              TEXT(undo->version), INTEGER(undo->at_ms)),
                         TIME_NONE);
    *found = latest != TIME_NONE;
    database_execute(
        &history->database,
        "INSERT INTO restatements SELECT NULL, contract, metric, ?, version, since_ms, until_ms, "
        "windows, 'undo', ?, target, packet FROM restatements WHERE id = ? AND cause IS NOT 'undo'",
        WITH(INTEGER(undo->at_ms), TEXT(undo->approver), INTEGER(latest)));
    return history_close(history, true, error);
}
