#include "repair/swap.h"

#include "codec/json_write.h"

/* Frees the buffer. */
static const char *take_text(struct buffer *text, struct arena *arena)
{
    const char *copy = text->length > 0 ? arena_text(arena, buffer_span(text)) : NULL;
    buffer_free(text);
    return copy;
}

const char *swap_version_text(const struct swap *swap, struct arena *arena)
{
    const struct shaped_column *column = shape_column(swap->shape, ROLE_VERSION);
    struct buffer text = {0};
    if (column != NULL && column->is_time) {
        calendar_write(&text, (int64_t)swap->rebuild->version.units, false);
    } else if (column != NULL) {
        decimal_write(&text, swap->rebuild->version);
    }
    return take_text(&text, arena);
}

const char *swap_cause_text(const struct swap *swap, struct arena *arena)
{
    struct buffer text = {0};
    for (size_t i = 0; i < swap->rebuild->causes.count; i++) {
        buffer_separate(&text, ", ");
        buffer_add_text(&text, swap->rebuild->causes.items[i]);
    }
    return take_text(&text, arena);
}

void swap_describe(const struct swap *swap, struct arena *arena, struct swap_field fields[SWAP_FIELDS])
{
    const struct rebuild *rebuild = swap->rebuild;
    struct buffer windows = {0};
    buffer_add_char(&windows, '[');
    for (size_t i = 0; i < rebuild->windows.count; i++) {
        json_put_time(&windows, NULL, rebuild->windows.items[i].window.start_ms);
    }
    buffer_add_char(&windows, ']');
    const struct swap_field described[SWAP_FIELDS] = {
        {"metric", rebuild->comparison->metric->name},
        {"table_name", swap->table},
        {"version", swap_version_text(swap, arena)},
        {"windows", take_text(&windows, arena), true},
        {"cause", swap_cause_text(swap, arena)},
        {"approver", swap->approver},
        {"snapshot_sha256", rebuild->comparison->analysis->snapshot_sha256},
    };
    memcpy(fields, described, sizeof described);
}

void swap_write_json(struct buffer *out, const struct swap *swap)
{
    struct arena arena = {0};
    struct swap_field fields[SWAP_FIELDS];
    swap_describe(swap, &arena, fields);
    buffer_add_char(out, '{');
    json_put_time(out, "restated_at", swap->at_ms);
    for (size_t i = 0; i < SWAP_FIELDS; i++) {
        if (fields[i].is_json) {
            json_put(out, fields[i].name);
            buffer_add_text(out, fields[i].text);
        } else {
            json_put_text(out, fields[i].name, fields[i].text);
        }
    }
    json_put_integer(out, "rows_written", swap->rebuild->rows);
    buffer_add_text(out, "}\n");
    arena_free(&arena);
}

bool swap_write_rows(struct buffer *out, const struct swap *swap, struct error *error)
{
    const struct rebuild *rebuild = swap->rebuild;
    const struct shape *shape = swap->shape;
    struct buffer scratch = {0};
    struct decimal figures[MEASURES_MAX];
    bool ok = true;
    for (size_t i = 0; ok && i < rebuild->cells.count; i++) {
        struct shaped_row row = {rebuild->cells.items[i], figures, rebuild->version};
        if (!rebuild_figures(rebuild, row.cell, figures)) {
            continue;
        }
        buffer_add_char(out, '{');
        for (size_t j = 0; ok && j < shape->columns.count; j++) {
            struct value value = {0};
            ok = shape_value(shape, &shape->columns.items[j], &row, &scratch, &value, error);
            json_put(out, shape->columns.items[j].name);
            json_write_value(out, &value);
        }
        buffer_add_text(out, "}\n");
    }
    buffer_free(&scratch);
    return ok;
}
