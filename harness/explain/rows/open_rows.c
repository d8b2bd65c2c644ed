/* An event that is late by its own time may still be in time for its row, as for a window that has not ended.
 * The links say which rows seem to lack such an event. The query is then asked for the row with only those
 * events dropped that came after it had closed.
 *
 *     the event's time      the watermark that it met      the row's time, plus the lateness
 *     --------|------------------------|-----------------------------|------------------> */
#include "explain/rows/row_findings.h"

enum {
    /* Each answer is kept in the packet. */
    QUESTIONS_MAX = 4
};

struct row_suspicion {
    bool lacks_early, lacks_late; /* an event that came before it closed, and one that came after */
    bool is_suspect;
    bool has_stand_in; /* another event that came after it closed would fit too */
};

struct open_search {
    struct row_findings *findings;
    size_t changed;
    struct row_suspicion *suspicions; /* by key */
    int64_t *own_rows_ms;             /* by event */
};

static bool is_droppable(const struct row_findings *findings, const struct blamed_event *blamed)
{
    return blamed->cause == &cause_late_dropped && findings->rows->times[blamed->key] != TIME_NONE &&
           (findings->links->marks[findings->events.items[blamed->index].ordinal] & EVENT_DROPPABLE) != 0;
}

/* For each event, the time of the first row that it is held against and that is not before it. */
static int64_t *find_own_rows(const struct row_findings *findings)
{
    const struct row_comparison *rows = findings->rows;
    int64_t *times_ms = memory_new(findings->events.count, sizeof *times_ms);
    for (size_t i = 0; i < findings->events.count; i++) {
        times_ms[i] = INT64_MAX;
    }
    for (size_t i = 0; i < findings->blamed.count; i++) {
        const struct blamed_event *blamed = &findings->blamed.items[i];
        int64_t time_ms = rows->times[blamed->key];
        if (time_ms >= rows->arrivals->items[findings->events.items[blamed->index].ordinal].time_ms) {
            times_ms[blamed->index] = LESSER(times_ms[blamed->index], time_ms);
        }
    }
    return times_ms;
}

/* An event that is too late for a row of its own, as under a running sum, is dropped from the later rows too.
 */
static bool is_late_for(const struct open_search *search, size_t index, int64_t row_time_ms)
{
    const struct row_findings *findings = search->findings;
    int64_t ordinal = findings->events.items[index].ordinal;
    int64_t time_ms = findings->rows->arrivals->items[ordinal].time_ms;
    return event_links_came_after(findings->links, ordinal,
                                  search->own_rows_ms[index] == time_ms ? time_ms : row_time_ms);
}

/* An event is held against the neighbours of its row too, so not every early one makes a row suspect. */
static void find_suspects(struct open_search *search)
{
    const struct row_findings *findings = search->findings;
    for (size_t i = 0; i < findings->blamed.count; i++) {
        const struct blamed_event *blamed = &findings->blamed.items[i];
        struct row_suspicion *row = &search->suspicions[blamed->key];
        int64_t time_ms = findings->rows->times[blamed->key];
        if (!is_droppable(findings, blamed)) {
            continue;
        }
        int64_t ordinal = findings->events.items[blamed->index].ordinal;
        bool is_late = is_late_for(search, blamed->index, time_ms);
        bool is_own = search->own_rows_ms[blamed->index] == time_ms;
        if (blamed->index >= search->changed) {
            row->has_stand_in |= is_late && is_own;
        } else {
            row->lacks_late |= is_late && findings->rows->arrivals->items[ordinal].time_ms <= time_ms;
            row->lacks_early |= !is_late;
            row->is_suspect |= !is_late && is_own;
        }
    }
    for (uint32_t key = 0; key < findings->rows->comparison->cells.count; key++) {
        struct row_suspicion *row = &search->suspicions[key];
        row->is_suspect |= row->lacks_early && !row->lacks_late;
    }
}

/* INT64_MAX if none is left. */
static int64_t find_earliest_suspect(const struct open_search *search)
{
    const struct row_comparison *rows = search->findings->rows;
    int64_t time_ms = INT64_MAX;
    for (uint32_t key = 0; key < rows->comparison->cells.count; key++) {
        time_ms = search->suspicions[key].is_suspect ? LESSER(time_ms, rows->times[key]) : time_ms;
    }
    return time_ms;
}

/* A session ends later with each event, so it may have been over when the event came, and been taken up
 * again. Only a row that has the same time with and without the events is known to have had that time then.
 */
static bool may_be_blamed(const struct open_search *search, uint32_t key)
{
    const struct table_row *with = row_table_first(&search->findings->rows->truth->expected, key);
    const struct table_row *without = row_table_first(search->findings->answer, key);
    return with != NULL && without != NULL && with->time_ms == without->time_ms &&
           !search->suspicions[key].has_stand_in;
}

/* Settles the suspects of this time, unless there is no answer. */
static enum read_result try_time(struct open_search *search, int64_t time_ms, struct error *error)
{
    struct row_findings *findings = search->findings;
    const struct row_comparison *rows = findings->rows;
    struct question question = {QUESTION_ROWS};
    for (size_t i = 0; i < search->changed; i++) {
        struct event_change change = findings->events.items[i];
        if (findings->causes[i] != &cause_late_dropped || is_late_for(search, i, time_ms)) {
            LIST_PUSH(question.changes, change);
        }
    }
    struct row_table answer = {0};
    enum read_result result = truth_ask(rows->truth, &question, true, &answer, error);
    for (uint32_t key = 0; result == READ_OK && key < rows->comparison->cells.count; key++) {
        if (findings->is_chosen[key] && rows->times[key] >= time_ms &&
            !row_comparison_agrees(rows, &answer, key)) {
            findings->closings[key] = may_be_blamed(search, key) ? ROW_WAS_OPEN : ROW_MAY_BE_OPEN;
            search->suspicions[key].is_suspect = false;
        }
        search->suspicions[key].is_suspect &= rows->times[key] != time_ms;
    }
    row_table_release(&answer);
    free(question.changes.items);
    return result;
}

bool open_rows_find(struct row_findings *findings, size_t changed, bool is_only_choice, struct error *error)
{
    size_t count = findings->rows->comparison->cells.count;
    struct open_search search = {findings, changed, memory_new(count, sizeof *search.suspicions),
                                 find_own_rows(findings)};
    findings->closings = memory_new(count, sizeof *findings->closings);
    for (uint32_t key = 0; key < count; key++) {
        search.suspicions[key].has_stand_in = !is_only_choice;
    }
    find_suspects(&search);
    enum read_result result = READ_OK;
    for (int i = 0; result == READ_OK && i < QUESTIONS_MAX; i++) {
        int64_t time_ms = find_earliest_suspect(&search);
        result = time_ms != INT64_MAX ? try_time(&search, time_ms, error) : READ_END;
    }
    bool any_was_open = memchr(findings->closings, ROW_WAS_OPEN, count) != NULL;
    for (uint32_t key = 0; key < count; key++) {
        if (search.suspicions[key].is_suspect) {
            findings->closings[key] =
                any_was_open && may_be_blamed(&search, key) ? ROW_SEEMS_OPEN : ROW_MAY_BE_OPEN;
        }
    }
    free(search.suspicions);
    free(search.own_rows_ms);
    return result != READ_FAILED;
}
