#include "history/triage_queue.h"

#include "history/connection.h"

static bool find_known(struct history *history, struct triage_item *item, bool is_drill)
{
    struct rows rows = database_query(
        &history->database,
        "SELECT id, state FROM queue WHERE source = ?1 AND cause = ?2 AND subject = ?3 AND contract = ?4 "
        "AND metric IS ?5 AND kind = ?6 AND CASE kind "
        "WHEN 'anomaly' THEN CASE state WHEN 'open' THEN since_ms <= ?8 AND until_ms >= ?7 "
        "ELSE since_ms <= ?7 AND until_ms >= ?8 AND NOT (state = 'real' AND ?9) END ELSE state = 'open' END "
        "ORDER BY id DESC",
        WITH(TEXT(item->source), TEXT(item->cause), TEXT(item->subject), TEXT(item->contract),
             TEXT(item->metric), TEXT(item->kind), INTEGER(item->since_ms), INTEGER(item->until_ms),
             INTEGER(is_drill)));
    bool known = rows_next(&rows);
    if (known) {
        item->id = rows_integer(&rows);
        item->state = rows_text(&rows);
    }
    rows_close(&rows);
    return known;
}

bool triage_queue_enter(struct history *history, struct triage_item *item, int64_t run, bool is_drill)
{
    if (find_known(history, item, is_drill)) {
        database_execute(
            &history->database,
            "UPDATE queue SET times = times + (last_run != ?2), last_run = ?2, detail = ?3, owner = ?4, "
            "since_ms = coalesce(min(since_ms, ?5), since_ms, ?5), "
            "until_ms = coalesce(max(until_ms, ?6), until_ms, ?6) WHERE id = ?1",
            WITH(INTEGER(item->id), INTEGER(run), TEXT(item->detail), TEXT(item->owner),
                 INTEGER(item->since_ms), INTEGER(item->until_ms)));
        return false;
    }
    database_execute(&history->database,
                     "INSERT INTO queue VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?11, ?11, 1, 'open')",
                     WITH(TEXT(item->kind), TEXT(item->contract), TEXT(item->metric), TEXT(item->source),
                          TEXT(item->cause), TEXT(item->subject), INTEGER(item->since_ms),
                          INTEGER(item->until_ms), TEXT(item->detail), TEXT(item->owner), INTEGER(run)));
    item->id = sqlite3_last_insert_rowid(history->database.handle);
    item->state = TRIAGE_OPEN;
    return true;
}

void triage_queue_read(struct history *history, int64_t id, struct triage_queue *queue)
{
    struct rows rows = database_query(
        &history->database,
        "SELECT kind, q.contract, metric, q.source, cause, subject, detail, owner, state, "
        "(SELECT note FROM resolutions WHERE item = q.id ORDER BY id DESC), latest.packet, "
        "q.id, since_ms, until_ms, times, earliest.at_ms, latest.at_ms FROM queue q "
        "LEFT JOIN runs earliest ON earliest.id = first_run LEFT JOIN runs latest ON latest.id = last_run "
        "WHERE q.id = ?1 OR ?1 = ?2 OR (?1 = ?3 AND state = 'open') ORDER BY q.id",
        WITH(INTEGER(id), INTEGER(TRIAGE_ALL), INTEGER(TRIAGE_ALL_OPEN)));
    while (rows_next(&rows)) {
        struct triage_item item = {0};
        const char **const texts[] = {&item.kind,  &item.contract, &item.metric, &item.source,
                                      &item.cause, &item.subject,  &item.detail, &item.owner,
                                      &item.state, &item.note,     &item.packet};
        int64_t *const numbers[] = {&item.id,    &item.since_ms,      &item.until_ms,
                                    &item.times, &item.first_seen_ms, &item.last_seen_ms};
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            *texts[i] = rows_text(&rows);
        }
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            *numbers[i] = rows_integer(&rows);
        }
        LIST_PUSH(*queue, item);
    }
}

void triage_queue_read_resolutions(struct history *history, int64_t id, struct resolutions *resolutions)
{
    struct rows rows = database_query(
        &history->database, "SELECT at_ms, state, note, person FROM resolutions WHERE item = ? ORDER BY id",
        WITH(INTEGER(id)));
    while (rows_next(&rows)) {
        struct resolution resolution = {.at_ms = rows_integer(&rows)};
        resolution.state = rows_text(&rows);
        resolution.note = rows_text(&rows);
        resolution.person = rows_text(&rows);
        LIST_PUSH(*resolutions, resolution);
    }
}

int64_t triage_queue_count_open(struct history *history, const char *source, const char *kind)
{
    return database_integer(&history->database,
                            "SELECT count(*) FROM queue WHERE source = ? AND kind = ? AND state = 'open'",
                            WITH(TEXT(source), TEXT(kind)), 0);
}

void triage_queue_resolve(struct history *history, int64_t id, const struct resolution *resolution)
{
    database_execute(&history->database, "UPDATE queue SET state = ? WHERE id = ?",
                     WITH(TEXT(resolution->state), INTEGER(id)));
    database_execute(&history->database, "INSERT INTO resolutions VALUES (NULL, ?, ?, ?, ?, ?)",
                     WITH(INTEGER(id), INTEGER(resolution->at_ms), TEXT(resolution->state),
                          TEXT(resolution->note), TEXT(resolution->person)));
}
