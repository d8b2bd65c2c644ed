#include "repair/restatement.h"

#include "wire/json/write.h"

const char *restatement_version_text(const struct restatement_plan *restatement, struct arena *arena)
{
    const struct repair_column *column = repair_columns_with_role(restatement->columns, ROLE_VERSION);
    struct buffer text = {0};
    if (column != NULL && column->is_time) {
        calendar_write(&text, (int64_t)restatement->rebuild->version.units, false);
    } else if (column != NULL) {
        decimal_write(&text, restatement->rebuild->version);
    }
    return buffer_move_text(&text, arena);
}

const char *restatement_cause_text(const struct restatement_plan *restatement, struct arena *arena)
{
    struct buffer text = {0};
    for (size_t i = 0; i < restatement->rebuild->causes.count; i++) {
        buffer_separate(&text, ", ");
        buffer_add_text(&text, restatement->rebuild->causes.items[i]);
    }
    return buffer_move_text(&text, arena);
}

void restatement_describe(const struct restatement_plan *restatement, struct arena *arena,
                          struct restatement_field fields[RESTATEMENT_FIELDS])
{
    const struct rebuild *rebuild = restatement->rebuild;
    const struct restatement_field described[RESTATEMENT_FIELDS] = {
        {"metric", rebuild->comparison->metric->name},
        {"table_name", restatement->table},
        {"version", restatement_version_text(restatement, arena)},
        {"windows", NULL, true},
        {"cause", restatement_cause_text(restatement, arena)},
        {"approver", restatement->approver},
        {"snapshot_sha256", rebuild->comparison->analysis->snapshot_sha256},
    };
    memcpy(fields, described, sizeof described);
}

void restatement_write_windows(const struct restatement_plan *restatement, struct spool *text)
{
    const struct rebuild *rebuild = restatement->rebuild;
    if (rebuild_is_by_key(rebuild)) {
        buffer_add_text(&text->open, "{\"key\":[");
        for (size_t i = 0; i < rebuild->comparison->metric->group_by.count; i++) {
            json_put_text(&text->open, NULL, restatement->columns->list.items[i].name);
        }
        buffer_add_text(&text->open, "]}");
        return;
    }
    struct spool_reader windows = {&rebuild->windows.spool};
    buffer_add_char(&text->open, '[');
    for (struct rebuilt_window window; rebuild_next_window(rebuild, &windows, &window);) {
        json_put_time(&text->open, NULL, window.window.start_ms);
        spill_settle_text(rebuild->spill, text);
    }
    buffer_add_char(&text->open, ']');
}
