#include "compare/row_index.h"

#include "wire/json/scan.h"

static struct span name_of(struct row_index *index, struct span column, struct span value)
{
    index->name.length = 0;
    pack_span(&index->name, column);
    buffer_add(&index->name, value);
    return buffer_span(&index->name);
}

/* Under upsert the last row of a key stands. In a changelog, what two rows have at once is no primary key. */
static void add_name(struct row_index *index, struct span name, uint32_t cell)
{
    const struct comparison *comparison = index->comparison;
    uint32_t number = interner_add(&index->names, name);
    if (number == index->cells.count) {
        PAGED_PUSH(index->names.arena.pager, index->cells, cell);
    }
    uint32_t *known = &index->cells.items[number];
    bool shared = comparison->layout->mode == MODE_CHANGELOG && *known != cell &&
                  (*known == ROW_INDEX_AMBIGUOUS || comparison_published(comparison, *known) != NULL);
    *known = shared ? ROW_INDEX_AMBIGUOUS : cell;
}

static uint32_t find_name(const struct row_index *index, struct span name)
{
    uint32_t number = interner_find(&index->names, name);
    return number == INTERNER_ABSENT ? number : index->cells.items[number];
}

void row_index_add(struct row_index *index, const struct row *row, const struct record *record, uint32_t cell)
{
    if (record->key.data != NULL) {
        add_name(index, name_of(index, (struct span){0}, record->key), cell);
        return;
    }
    struct json_items columns = json_items_of(&row->image);
    struct value value;
    arena_reset(&index->scratch);
    for (struct span column; json_items_next(&columns, &column, &value, &index->scratch);) {
        add_name(index, name_of(index, column, value.text), cell);
    }
}

bool row_index_is_filler(const struct value *value)
{
    struct decimal number;
    return value_is_null(value) || value->text.length == 0 || span_is(value->text, "false") ||
           (decimal_parse(value->text, &number) == DECIMAL_OK && number.units == 0);
}

uint32_t row_index_find(struct row_index *index, const struct row *row, const struct record *record)
{
    if (record->key.data != NULL) {
        return find_name(index, name_of(index, (struct span){0}, record->key));
    }
    if (index->comparison->layout->mode != MODE_CHANGELOG) {
        return record->value.data != NULL ? ROW_INDEX_AMBIGUOUS : INTERNER_ABSENT;
    }
    struct json_items columns = json_items_of(&row->image);
    struct value value;
    size_t given = 0;
    size_t unknown = 0;
    size_t filled = 0;
    uint32_t cell = INTERNER_ABSENT;
    arena_reset(&index->scratch);
    for (struct span column; json_items_next(&columns, &column, &value, &index->scratch);) {
        if (value_is_null(&value)) {
            continue;
        }
        cell = find_name(index, name_of(index, column, value.text));
        if (row_index_is_filler(&value)) {
            filled++;
        } else if (cell < ROW_INDEX_AMBIGUOUS) {
            return cell;
        } else {
            given++;
            unknown += cell == INTERNER_ABSENT;
        }
    }
    /* A key of 0 is no filler if it is all that there is. */
    return given == 0 && filled == 1 ? cell : unknown > 0 ? INTERNER_ABSENT : ROW_INDEX_AMBIGUOUS;
}

void row_index_free(struct row_index *index)
{
    interner_free(&index->names);
    pager_free(index->names.arena.pager, index->cells.items);
    buffer_free(&index->name);
    arena_free(&index->scratch);
}
