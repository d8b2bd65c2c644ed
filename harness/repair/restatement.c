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
    struct buffer windows = {0};
    if (rebuild_is_by_key(rebuild)) {
        buffer_add_text(&windows, "{\"key\":[");
        for (size_t i = 0; i < rebuild->comparison->metric->group_by.count; i++) {
            json_put_text(&windows, NULL, restatement->columns->list.items[i].name);
        }
        buffer_add_text(&windows, "]}");
    } else {
        buffer_add_char(&windows, '[');
        for (size_t i = 0; i < rebuild->windows.count; i++) {
            json_put_time(&windows, NULL, rebuild->windows.items[i].window.start_ms);
        }
        buffer_add_char(&windows, ']');
    }
    const struct restatement_field described[RESTATEMENT_FIELDS] = {
        {"metric", rebuild->comparison->metric->name},
        {"table_name", restatement->table},
        {"version", restatement_version_text(restatement, arena)},
        {"windows", buffer_move_text(&windows, arena), true},
        {"cause", restatement_cause_text(restatement, arena)},
        {"approver", restatement->approver},
        {"snapshot_sha256", rebuild->comparison->analysis->snapshot_sha256},
    };
    memcpy(fields, described, sizeof described);
}
