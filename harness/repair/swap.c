#include "repair/swap.h"

#include "codec/json_write.h"

static const char *take_text(struct buffer *text, struct arena *arena)
{
    const char *copy = text->length > 0 ? arena_text(arena, buffer_span(text)) : NULL;
    text->length = 0;
    return copy;
}

void swap_describe(const struct swap *swap, struct arena *arena, struct swap_field fields[SWAP_FIELDS])
{
    const struct rebuild *rebuild = swap->rebuild;
    const struct shaped_column *version = shape_column(swap->shape, ROLE_VERSION);
    struct buffer text = {0};
    *fields++ = (struct swap_field){"metric", rebuild->comparison->metric->name};
    *fields++ = (struct swap_field){"table_name", swap->table};
    if (version != NULL && version->is_time) {
        calendar_write(&text, (int64_t)rebuild->version.units, false);
    } else if (version != NULL) {
        decimal_write(&text, rebuild->version);
    }
    *fields++ = (struct swap_field){"version", take_text(&text, arena)};
    buffer_add_char(&text, '[');
    for (size_t i = 0; i < rebuild->windows.count; i++) {
        json_put_time(&text, NULL, rebuild->windows.items[i].window.start_ms);
    }
    buffer_add_char(&text, ']');
    *fields++ = (struct swap_field){"windows", take_text(&text, arena), true};
    for (size_t i = 0; i < rebuild->causes.count; i++) {
        buffer_separate(&text, ", ");
        buffer_add_text(&text, rebuild->causes.items[i]);
    }
    *fields++ = (struct swap_field){"cause", take_text(&text, arena)};
    *fields++ = (struct swap_field){"approver", swap->approver};
    *fields = (struct swap_field){"snapshot_sha256", rebuild->comparison->analysis->snapshot_sha256};
    buffer_free(&text);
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
