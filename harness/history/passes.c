#include "history/passes.h"

#include "history/connection.h"

enum {
    ALERT_TRIES = 3
};

static const char *const event_names[] = {"fail", "inconclusive", "error"};

static void ensure_watch(struct history *history, const char *source)
{
    database_execute(&history->database, "INSERT OR IGNORE INTO watches (source) VALUES (?)",
                     WITH(TEXT(source)));
}

const char *passes_begin(struct history *history, const char *source, const char *folder)
{
    ensure_watch(history, source);
    struct rows rows =
        database_query(&history->database, "SELECT folder FROM watches WHERE source = ?", WITH(TEXT(source)));
    const char *unfinished = rows_next(&rows) ? rows_text(&rows) : NULL;
    rows_close(&rows);
    database_execute(&history->database, "UPDATE watches SET folder = ? WHERE source = ?",
                     WITH(TEXT(folder), TEXT(source)));
    return unfinished;
}

/* Returns whether the last pass had another. */
static bool set_verdict(struct history *history, const char *source, const char *verdict)
{
    database_execute(&history->database,
                     "UPDATE watches SET verdict = ?1 WHERE source = ?2 AND verdict IS NOT ?1",
                     WITH(TEXT(verdict), TEXT(source)));
    return database_ok(&history->database) && sqlite3_changes(history->database.handle) > 0;
}

static void add_alert(struct history *history, const char *source, enum run_event event, const char *summary,
                      int64_t run)
{
    database_execute(&history->database, "INSERT INTO alerts VALUES (NULL, ?, ?, ?, ?, 0)",
                     WITH(TEXT(source), TEXT(event_names[event]), TEXT(summary), INTEGER(run)));
}

/* A failure that is only seen again must not hide that other windows cannot be judged. */
static const char *find_doubt(const struct run_entry *entry)
{
    const struct judgement *judgement = entry->judgement;
    if (judgement->overall.verdict != VERDICT_FAIL) {
        return judgement->overall.verdict == VERDICT_INCONCLUSIVE ? judgement->overall.summary : NULL;
    }
    for (size_t i = 0; i < judgement->analysis->comparisons.count; i++) {
        if (judgement->analysis->comparisons.items[i]->doubt != NULL) {
            return judgement->analysis->comparisons.items[i]->doubt;
        }
    }
    return NULL;
}

void passes_record(const struct run_entry *entry)
{
    struct history *history = entry->history;
    const struct judgement *judgement = entry->judgement;
    const char *verdict = verdict_names[judgement->overall.verdict];
    const char *doubt = find_doubt(entry);
    bool has_changed =
        set_verdict(history, entry->source, doubt != NULL ? verdict_names[VERDICT_INCONCLUSIVE] : verdict);
    const char *news = entry->unjudged != NULL ? entry->unjudged : has_changed ? doubt : NULL;
    if (entry->has_new_failure) {
        add_alert(history, entry->source, RUN_EVENT_FAIL, judgement->overall.summary, entry->run);
    }
    if (news != NULL) {
        add_alert(history, entry->source, RUN_EVENT_INCONCLUSIVE, news, entry->run);
    }
    if (!entry->has_new_failure && entry->unjudged == NULL) {
        bool is_empty = judgement->cells[CELL_RIGHT] + judgement->cells[CELL_WRONG] == 0;
        database_execute(&history->database, "INSERT INTO passes VALUES (?, ?, ?, ?)",
                         WITH(INTEGER(entry->run), TEXT(entry->source), TEXT(verdict), INTEGER(is_empty)));
    }
    database_execute(&history->database, "UPDATE watches SET folder = NULL WHERE source = ?",
                     WITH(TEXT(entry->source)));
}

void passes_record_error(struct history *history, const char *source, const char *message)
{
    ensure_watch(history, source);
    if (set_verdict(history, source, event_names[RUN_EVENT_ERROR])) {
        add_alert(history, source, RUN_EVENT_ERROR, message, TIME_NONE);
    }
}

bool passes_next_alert(struct history *history, const char *source, int64_t after_id, struct arena *arena,
                       struct pass_alert *alert)
{
    struct rows rows =
        database_query(&history->database,
                       "SELECT a.id, event, a.summary, packet FROM alerts a LEFT JOIN runs r ON "
                       "r.id = run WHERE a.source = ? AND a.id > ? ORDER BY a.id",
                       WITH(TEXT(source), INTEGER(after_id)));
    bool is_found = rows_next(&rows);
    if (is_found) {
        *alert = (struct pass_alert){rows_integer(&rows)};
        struct span event = rows_bytes(&rows);
        while (alert->event < RUN_EVENT_ERROR && !span_is(event, event_names[alert->event])) {
            alert->event++;
        }
        alert->summary = arena_text(arena, rows_bytes(&rows));
        alert->packet = arena_span(arena, span_of(rows_text(&rows))).data;
    }
    rows_close(&rows);
    return is_found;
}

void passes_finish_alert(struct history *history, int64_t id, bool was_sent)
{
    database_execute(&history->database, "UPDATE alerts SET tries = tries + 1 WHERE id = ?",
                     WITH(INTEGER(id)));
    database_execute(&history->database, "DELETE FROM alerts WHERE id = ? AND (? OR tries >= ?)",
                     WITH(INTEGER(id), INTEGER(was_sent), INTEGER(ALERT_TRIES)));
}

void passes_prune(struct history *history, const char *source, int64_t keep,
                  void (*remove)(const char *packet))
{
    struct database *database = &history->database;
    LIST(int64_t) old = {0};
    struct rows rows = database_query(
        database,
        "SELECT id, packet, EXISTS (SELECT 1 FROM queue WHERE last_run = runs.id) FROM runs JOIN (SELECT "
        "run, "
        "row_number() OVER (PARTITION BY verdict, is_empty ORDER BY run DESC) AS age FROM passes WHERE "
        "source "
        "= ?) ON id = run WHERE age > ? AND id NOT IN (SELECT run FROM alerts WHERE run NOT NULL)",
        WITH(TEXT(source), INTEGER(keep)));
    while (rows_next(&rows)) {
        int64_t run = rows_integer(&rows);
        const char *packet = rows_text(&rows);
        if (rows_integer(&rows) == 0 && packet != NULL) {
            remove(packet);
            LIST_PUSH(old, run);
        }
    }
    for (size_t i = 0; i < old.count; i++) {
        database_execute(database, "DELETE FROM passes WHERE run = ?", WITH(INTEGER(old.items[i])));
        database_execute(database, "UPDATE runs SET packet = NULL WHERE id = ?", WITH(INTEGER(old.items[i])));
    }
    free(old.items);
}
