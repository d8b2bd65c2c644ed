/* The columns of rows that come with no schema, from their values. Text that is a number or a time in every
 * row is compared as one, since CSV and many JSON writers give them so. */
#include <ctype.h>

#include "events/event.h"
#include "results/result_row.h"
#include "spec/result_layout.h"
#include "truth/source.h"
#include "wire/json/scan.h"

enum {
    /* No exact figure has this many, and a double seldom has fewer. */
    DOUBLE_DIGITS = 15,
    DOUBLE_DIGITS_TRUSTED = 11
};

struct leaf_inference {
    struct source_state *state;
    const struct layout *layout;
    struct row_decoder *decoder;
    struct interner paths; /* in lower case */
    LIST(struct leaf) found;
    struct interner keys;        /* with their numbers by value */
    LIST(struct span) spellings; /* of each key, in its first row */
    struct buffer path, folded;
    struct arena lasting, scratch;
};

static struct leaf type_of(const struct value *value)
{
    struct decimal number;
    int64_t time_ms = 0;
    struct span text = value->text;
    bool is_code = value->kind == VALUE_STRING && text.length > 1 &&
                   (text.data[0] == '+' || (text.data[0] == '0' && text.data[1] != '.'));
    if (value_is_null(value) || span_is_folded(text, "true") || span_is_folded(text, "false")) {
        return (struct leaf){.type = value_is_null(value) ? FIELD_ANY : FIELD_BOOLEAN};
    }
    if (!is_code && decimal_parse_nearest(text, &number)) {
        bool is_double = number.scale > 4 && text.length > DOUBLE_DIGITS;
        return (struct leaf){NULL, number.scale > 0 ? FIELD_DECIMAL : FIELD_INTEGER,
                             is_double ? DOUBLE_DIGITS_TRUSTED : 0};
    }
    if (span_is(text, "NaN") || span_is(text, "Infinity") || span_is(text, "-Infinity")) {
        return (struct leaf){NULL, FIELD_DECIMAL, DOUBLE_DIGITS_TRUSTED};
    }
    return (struct leaf){.type = timestamp_parse(&(struct time_format){0}, text, &time_ms) ? FIELD_TIMESTAMP
                                                                                           : FIELD_STRING};
}

static void add_leaf(struct leaf_inference *inference, struct leaf seen)
{
    inference->folded.length = 0;
    for (size_t i = 0; i < inference->path.length; i++) {
        buffer_add_char(&inference->folded, (char)tolower((unsigned char)inference->path.data[i]));
    }
    uint32_t number = interner_add(&inference->paths, buffer_span(&inference->folded));
    if (number == inference->found.count) {
        LIST_PUSH(
            inference->found,
            (struct leaf){arena_text(&inference->state->arena, buffer_span(&inference->path)), FIELD_ANY});
    }
    struct leaf *leaf = &inference->found.items[number];
    bool are_numbers = field_is_numeric(&(struct field){.type = leaf->type}) &&
                       field_is_numeric(&(struct field){.type = seen.type});
    leaf->type = leaf->type == FIELD_ANY || leaf->type == seen.type ? seen.type
                 : seen.type == FIELD_ANY                           ? leaf->type
                 : are_numbers                                      ? FIELD_DECIMAL
                                                                    : FIELD_STRING;
    leaf->float_digits = GREATER(leaf->float_digits, seen.float_digits);
}

static void add_value(struct leaf_inference *inference, const struct value *value)
{
    size_t length = inference->path.length;
    struct json_items items = json_items_of(value);
    struct value item;
    if (length > 0) {
        add_leaf(inference, value->kind < VALUE_OBJECT ? type_of(value) : (struct leaf){.type = FIELD_ANY});
    }
    for (struct span name; inference->found.count <= 4 * (size_t)FIELDS_MAX &&
                           json_items_next(&items, &name, &item, &inference->scratch);) {
        buffer_add_text(&inference->path, value->kind == VALUE_ARRAY ? "[]" : length > 0 ? "." : "");
        buffer_add(&inference->path, value->kind == VALUE_ARRAY ? span_of("") : name);
        add_value(inference, &item);
        inference->path.length = length;
    }
}

/* Two rows whose keys are "1.1" and "1.10" show that the column is text. */
static void check_spelling(struct leaf_inference *inference, const struct metric *metric, struct span packed)
{
    struct unpacker in = unpacker_of(packed);
    (void)unpack_span(&in);
    const char *begin = in.at;
    inference->folded.length = 0;
    for (size_t i = 0; i < metric->query->key.count; i++) {
        struct value value = {VALUE_NUMBER, unpack_span(&in)};
        value.kind = value.text.data != NULL ? value.kind : VALUE_NULL;
        event_pack_value(&inference->folded, &(struct field){.type = FIELD_ANY}, &value, DECIMAL_NULL);
    }
    struct span key = span_between(begin, in.at);
    uint32_t number = interner_add(&inference->keys, buffer_span(&inference->folded));
    if (number == inference->spellings.count) {
        LIST_PUSH(inference->spellings, arena_span(&inference->lasting, key));
    }
    struct unpacker first = unpacker_of(inference->spellings.items[number]);
    in = unpacker_of(key);
    for (size_t i = 0; i < metric->query->key.count; i++) {
        if (!span_equal(unpack_span(&first), unpack_span(&in))) {
            inference->path.length = 0;
            buffer_add_text(&inference->path, metric->query->key.items[i]);
            add_leaf(inference, (struct leaf){.type = FIELD_STRING});
        }
    }
}

/* The decoder's columns are the row's whole value, then those that the contract and the layout name. */
static void take_row(void *context, const struct row *row, const struct record *record)
{
    (void)record;
    struct leaf_inference *inference = context;
    const struct metric *metric = row_decoder_metric(inference->decoder);
    struct unpacker in = unpacker_of(row->group);
    arena_reset(&inference->scratch);
    for (size_t i = 0; row->kind == ROW_SET && i < metric->group_by.count; i++) {
        struct value value = {VALUE_STRING, unpack_span(&in)};
        inference->path.length = 0;
        if (i > 0 && (row->groups_present >> LESSER(i, 63) & 1) == 0) {
            continue;
        }
        if (i > 0) {
            buffer_add_text(&inference->path, metric->input->fields[i].path);
            value.kind = value.text.data != NULL ? value.kind : VALUE_NULL;
        } else if (value.text.data == NULL ||
                   json_parse(value.text, 0, &value, &inference->scratch) != NULL ||
                   value.kind != VALUE_OBJECT) {
            buffer_add_text(&inference->path, inference->layout->column_count > 0 ? "" : "value");
            value = (struct value){value.text.data != NULL ? VALUE_STRING : VALUE_NULL, value.text};
        }
        add_value(inference, &value);
    }
    if (row->kind == ROW_SET && metric->query->key.count > 0) {
        check_spelling(inference, metric, row->group);
    }
}

static bool take_record(void *context, const struct record *record, struct error *error)
{
    struct leaf_inference *inference = context;
    return row_decode(inference->decoder, record, take_row, inference, error);
}

static bool is_compared(const struct leaf_inference *inference, size_t index)
{
    const struct layout *layout = inference->layout;
    struct span path = interner_key(&inference->paths, (uint32_t)index);
    for (uint32_t i = 0; i < inference->found.count; i++) {
        struct span other = interner_key(&inference->paths, i);
        if (other.length > path.length && span_starts(other, path.data) &&
            (other.data[path.length] == '.' || span_starts(span_after(other, path.length), "[]"))) {
            return false;
        }
    }
    return (layout->status_path == NULL || !span_is_folded(path, layout->status_path)) &&
           (layout->version_path == NULL || !span_is_folded(path, layout->version_path));
}

static struct input name_columns(const struct query *query, const struct layout *layout, struct arena *arena)
{
    struct input input = {
        .fields = arena_new(arena, query->key.count + layout->column_count + 2, sizeof *input.fields)};
    input.fields[input.field_count++] = (struct field){"@value", FIELD_ANY};
    for (size_t i = 0; i < query->key.count; i++) {
        input.fields[input.field_count++] = (struct field){query->key.items[i], FIELD_ANY};
    }
    for (size_t i = 0; i < layout->column_count; i++) {
        input.fields[input.field_count++] = (struct field){layout->columns[i].name, FIELD_ANY};
    }
    if (query->time != NULL) {
        input.fields[input.field_count++] = (struct field){query->time, FIELD_ANY};
    }
    return input;
}

bool source_infer_leaves(struct source_state *state, struct record_source rows, const struct layout *layout,
                         const struct engine *engine, struct error *error)
{
    struct metric metric = state->setup->contract->metrics[state->metric];
    struct query query = *metric.query;
    struct input named = name_columns(&query, layout, &state->arena);
    metric.input = query.columns = &named;
    metric.query = &query;
    struct leaf_inference inference = {state, layout,
                                       row_decoder_new(state->setup->contract, &metric, layout, engine)};
    bool ok = rows.read(rows.context, (struct record_sink){take_record, &inference}, error);
    bool has_rows = inference.found.count > 0;
    for (size_t i = 1; !has_rows && i < named.field_count + query.tolerance_count; i++) {
        inference.path.length = 0;
        buffer_add_text(&inference.path, i < named.field_count
                                             ? named.fields[i].path
                                             : query.tolerances[i - named.field_count].column);
        add_leaf(&inference, (struct leaf){.type = FIELD_INTEGER});
    }
    for (size_t i = 0; i < inference.found.count; i++) {
        struct leaf leaf = inference.found.items[i];
        bool is_time = query.time != NULL && span_is_folded(span_of(leaf.path), query.time) &&
                       leaf.type == FIELD_INTEGER;
        is_time |= layout_column_format(layout, leaf.path) != &layout->time_format;
        leaf.type = is_time ? FIELD_TIMESTAMP : leaf.type;
        if (is_compared(&inference, i)) {
            LIST_PUSH(state->leaves, leaf);
        }
    }
    row_decoder_free(inference.decoder);
    interner_free(&inference.paths);
    free(inference.found.items);
    buffer_free(&inference.path);
    buffer_free(&inference.folded);
    interner_free(&inference.keys);
    free(inference.spellings.items);
    arena_free(&inference.lasting);
    arena_free(&inference.scratch);
    return ok;
}
