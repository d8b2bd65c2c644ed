#include "history/reported.h"

#include "compare/cell_view.h"
#include "history/connection.h"

static int64_t hash_subject(const struct metric *metric, int64_t start_ms, struct span name)
{
    struct buffer key = {0};
    buffer_printf(&key, "%s %lld ", metric != NULL ? metric->name : "", (long long)start_ms);
    buffer_add(&key, name);
    int64_t hash = (int64_t)(span_hash(buffer_span(&key)) >> 1);
    buffer_free(&key);
    return hash;
}

static int64_t hash_cell(const struct metric *metric, struct cell_key key)
{
    return hash_subject(metric, key.window.start_ms, key.group);
}

static bool add(const struct run_entry *entry, const char *check, int64_t hash)
{
    struct database *database = &entry->history->database;
    const struct sql_value *row = WITH(TEXT(entry->source), INTEGER(hash), TEXT(check), INTEGER(entry->run));
    database_execute(database,
                     "INSERT INTO reported VALUES (?1, ?2, ?3, ?4, ?4) ON CONFLICT (source, hash, subject) "
                     "DO UPDATE SET last_run = ?4",
                     row);
    return database_integer(
               database,
               "SELECT first_run = ?4 FROM reported WHERE source = ?1 AND hash = ?2 AND subject = ?3", row,
               0) != 0;
}

/* For a finding that stands for many cells: every wrong one that has no finding of its own. */
static bool add_other_cells(const struct run_entry *entry, const struct comparison *comparison)
{
    const struct findings *findings = &entry->judgement->findings;
    bool *is_named = memory_new(cell_count(comparison), sizeof *is_named);
    for (size_t i = 0; i < findings->count; i++) {
        uint32_t cell = cell_of_finding(comparison, &findings->items[i]);
        if (cell != INTERNER_ABSENT) {
            is_named[cell] = true;
        }
    }
    bool is_new = false;
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        struct cell_view cell = cell_at(comparison, i);
        if (cell.state == CELL_WRONG && !is_named[i]) {
            is_new |= add(entry, comparison->check, hash_cell(comparison->metric, cell.key));
        }
    }
    free(is_named);
    return is_new;
}

/* NULL unless the finding is about the difference between rows and expected figures. */
static const struct comparison *find_comparison(const struct analysis *analysis,
                                                const struct finding *finding)
{
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        const struct comparison *comparison = analysis->comparisons.items[i];
        if (comparison->metric == finding->metric && strcmp(comparison->check, finding->check) == 0) {
            return comparison;
        }
    }
    return NULL;
}

bool reported_add_bug(const struct run_entry *entry, const struct bug *bug)
{
    const struct comparison *comparison = find_comparison(entry->judgement->analysis, bug->findings);
    bool is_new = false;
    bool has_other_cells = false;
    for (const struct finding *finding = bug->findings; finding < bug->findings + bug->count; finding++) {
        bool is_of_cell = finding->cell.group.data != NULL;
        if (is_of_cell) {
            is_new |= add(entry, finding->check, hash_cell(finding->metric, finding->cell));
        }
        if (comparison != NULL && finding->cell_count > is_of_cell) {
            has_other_cells = true;
        } else if (!is_of_cell) {
            /* Such as a row that cannot be read, or the records that have no dead letter. */
            struct text_list ids = finding->event_ids;
            for (size_t i = 0; i < GREATER(ids.count, 1); i++) {
                const char *name = ids.count > 0 ? ids.items[i] : finding->detail;
                is_new |= add(entry, finding->check, hash_subject(finding->metric, 0, span_of(name)));
            }
        }
    }
    return (has_other_cells && add_other_cells(entry, comparison)) || is_new;
}

bool reported_add_check(const struct run_entry *entry, const char *check)
{
    return add(entry, check, 0);
}

void reported_forget_others(const struct run_entry *entry)
{
    struct database *database = &entry->history->database;
    const struct analysis *analysis = entry->judgement->analysis;
    const struct sql_value *others = WITH(TEXT(entry->source), INTEGER(entry->run));
    if (database_integer(database, "SELECT 1 FROM reported WHERE source = ? AND last_run < ?", others, 0) ==
        0) {
        return;
    }
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        const struct comparison *comparison = analysis->comparisons.items[i];
        for (uint32_t j = 0; j < cell_count(comparison); j++) {
            struct cell_view cell = cell_at(comparison, j);
            if (cell.state == CELL_OPEN || cell.state == CELL_PARTIAL) {
                database_execute(database, "UPDATE reported SET last_run = ? WHERE source = ? AND hash = ?",
                                 WITH(INTEGER(entry->run), TEXT(entry->source),
                                      INTEGER(hash_cell(comparison->metric, cell.key))));
            }
        }
    }
    database_execute(database, "DELETE FROM reported WHERE source = ? AND last_run < ?", others);
}
