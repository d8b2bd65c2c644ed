/* Applies result records to a row table, by the layout's mode. */
#include "truth/row_table.h"
#include "wire/json/scan.h"

enum {
    /* Identical rows are merged to save room alone, so a long list of a key's rows is not searched. */
    MERGE_DEPTH_MAX = 8
};

#define SEVERAL_KEYS (INTERNER_ABSENT - 1)

struct row_fold {
    struct row_table *table;
    struct row_fold_request request;
    struct row_decoder *decoder;
    struct interner record_keys;
    LIST(uint32_t) keys_by_record_key;
    LIST(struct decimal) versions; /* by key, if the layout has them */
    bool has_updates;
    int64_t first_copy_line; /* of a plain file's row that is the same as an earlier one */
    const char *problem;
    struct buffer columns, list;
    struct arena scratch;
};

/* A decoded row, cut in its parts. */
struct row_parts {
    struct span key, values;
    int64_t time_ms;
};

/* Equal lists may be written in many ways. */
static struct span normalise_lists(struct row_fold *fold, struct span packed)
{
    const struct columns *columns = fold->table->columns;
    struct unpacker in = unpacker_of(packed);
    fold->columns.length = 0;
    arena_reset(&fold->scratch);
    for (size_t i = 0; i < columns->input.field_count; i++) {
        struct span text = unpack_span(&in);
        struct value list;
        if (columns->rules[i].list != NULL && text.data != NULL &&
            json_parse(text, 0, &list, &fold->scratch) == NULL && list.kind == VALUE_ARRAY) {
            fold->list.length = 0;
            field_writer_add(&(struct field_writer){&columns->leaf_input, &fold->list, &fold->scratch},
                             columns->rules[i].list, &list);
            text = buffer_span(&fold->list);
        }
        pack_span(&fold->columns, text);
    }
    return buffer_span(&fold->columns);
}

static struct row_parts cut(struct row_fold *fold, struct span packed)
{
    const struct columns *columns = fold->table->columns;
    size_t key_count = columns->metric.group_by.count;
    packed = columns->has_lists ? normalise_lists(fold, packed) : packed;
    struct unpacker in = unpacker_of(packed);
    const char *key_end = packed.data;
    const char *values_end = packed.data;
    int64_t time_ms = TIME_NONE;
    for (size_t i = 0; i < columns->input.field_count; i++) {
        struct span text = unpack_span(&in);
        key_end = i < key_count ? in.at : key_end;
        values_end = i < key_count + columns->query.value_count ? in.at : values_end;
        if ((int)i == columns->time &&
            (text.data == NULL || !timestamp_parse(&columns->input.fields[i].format, text, &time_ms))) {
            time_ms = TIME_NONE;
        }
    }
    return (struct row_parts){span_between(packed.data, key_end), span_between(key_end, values_end), time_ms};
}

static uint32_t hash_record_key(const struct record *record)
{
    return record->key.data != NULL ? (uint32_t)span_hash(record->key) : 0;
}

/* Under upsert the last row of a Kafka key stands. In a changelog, one that two rows have names neither. */
static void note_record_key(struct row_fold *fold, const struct record *record, uint32_t key)
{
    uint32_t number = interner_add(&fold->record_keys, record->key);
    if (number == fold->keys_by_record_key.count) {
        LIST_PUSH(fold->keys_by_record_key, key);
    }
    uint32_t *known = &fold->keys_by_record_key.items[number];
    bool is_shared = fold->request.layout->mode == MODE_CHANGELOG && *known != key &&
                     (*known == SEVERAL_KEYS || row_table_first(fold->table, *known) != NULL);
    *known = is_shared ? SEVERAL_KEYS : key;
}

/* False if the row is older than the one that stands. */
static bool decide_replacing(struct row_fold *fold, uint32_t key, const struct row *row,
                             const struct record *record, bool *replaces)
{
    const struct table_row *newest = row_table_first(fold->table, key);
    enum result_mode mode = fold->request.layout->mode;
    *replaces = fold->table->columns->is_keyed && newest != NULL && (record->marks & MARK_SECOND_ROW) == 0 &&
                (mode == MODE_UPSERT || row->lacks_old_row || newest->is_provisional);
    if (decimal_is_null(row->version) || !fold->table->columns->is_keyed) {
        return true;
    }
    while (fold->versions.count <= key) {
        LIST_PUSH(fold->versions, row->version);
    }
    int order = newest != NULL ? decimal_compare(row->version, fold->versions.items[key]) : 1;
    *replaces |= order > 0;
    fold->versions.items[key] = order > 0 ? row->version : fold->versions.items[key];
    return order >= 0;
}

static void set_row(struct row_fold *fold, const struct row *row, const struct record *record)
{
    struct row_table *table = fold->table;
    struct row_parts parts = cut(fold, row->group);
    uint32_t key = interner_add(&table->columns->keys, parts.key);
    while (table->firsts.count <= key) {
        LIST_PUSH(table->firsts, 0);
    }
    if (table->row_count++ == 0) {
        table->first_record = arena_printf(&table->arena, "%.*s", SPAN_SHORT(record->value));
    }
    table->columns_present |= row->groups_present;
    if (record->key.data != NULL) {
        note_record_key(fold, record, key);
    }
    if (fold->request.on_change != NULL) {
        fold->request.on_change(fold->request.context, key, parts.values, row, record);
    }
    if (!decimal_is_null(row->version) && decimal_compare(row->version, table->greatest_version) > 0) {
        table->greatest_version = row->version;
    }
    bool replaces = false;
    if (!decide_replacing(fold, key, row, record, &replaces)) {
        return;
    }
    struct table_row added = {parts.values,
                              parts.time_ms,
                              1,
                              table->firsts.items[key],
                              hash_record_key(record),
                              row->status == STATUS_PROVISIONAL || row->status == STATUS_STALE};
    for (uint32_t at = added.next, depth = 0; at > 0 && depth < MERGE_DEPTH_MAX; depth++) {
        struct table_row *other = &table->rows.items[at - 1];
        if (replaces) {
            bool is_copy = span_equal(other->values, parts.values);
            bool is_line = record->partition == PARTITION_NONE && record->key.data == NULL;
            fold->has_updates |= !is_copy;
            fold->first_copy_line =
                fold->first_copy_line == 0 && is_copy && is_line ? record->offset : fold->first_copy_line;
            added.values = is_copy ? other->values : arena_span(&table->arena, parts.values);
            added.next = 0;
            *other = added;
            return;
        }
        if (span_equal(other->values, parts.values)) {
            other->copies++;
            return;
        }
        at = other->next;
    }
    added.values = arena_span(&table->arena, parts.values);
    LIST_PUSH(table->rows, added);
    table->firsts.items[key] = (uint32_t)table->rows.count;
}

/* Takes out one copy of the row that a changelog's `before` gives: an equal one, or else the key's newest. */
static void retract(struct row_table *table, uint32_t key, struct span values)
{
    uint32_t *link = &table->firsts.items[key];
    while (*link > 0 && !span_equal(table->rows.items[*link - 1].values, values)) {
        link = &table->rows.items[*link - 1].next;
    }
    link = *link == 0 && table->columns->is_keyed ? &table->firsts.items[key] : link;
    if (*link > 0 && --table->rows.items[*link - 1].copies == 0) {
        *link = table->rows.items[*link - 1].next;
    }
}

/* Rows with no key that differ only within a tolerance share a list, so a tombstone takes just its own. */
static void clear(struct row_table *table, uint32_t key, const struct record *record)
{
    for (uint32_t *link = &table->firsts.items[key]; *link > 0;) {
        struct table_row *row = &table->rows.items[*link - 1];
        if (table->columns->is_keyed || row->record_key == hash_record_key(record)) {
            *link = row->next;
        } else {
            link = &row->next;
        }
    }
}

static void refuse_row(struct row_fold *fold, const struct row *row, const struct record *record)
{
    if (fold->request.on_unreadable != NULL) {
        fold->request.on_unreadable(fold->request.context, row, record);
    } else if (fold->problem == NULL) {
        fold->problem =
            arena_printf(&fold->table->arena, "%s: %.*s", row->problem, SPAN_SHORT(record->value));
    }
}

static void delete_row(struct row_fold *fold, const struct row *row, const struct record *record)
{
    struct row_table *table = fold->table;
    const struct columns *columns = table->columns;
    struct row_parts parts = cut(fold, row->group);
    uint64_t key_bits = ((uint64_t)1 << LESSER(columns->metric.group_by.count, 63)) - 1;
    uint32_t key = interner_find(&columns->keys, parts.key);
    fold->has_updates = true;
    /* Some engines leave nulls out, so a row that lacks a column of the key may still be found by the rest.
     */
    bool is_identified = (row->groups_present & key_bits) == key_bits ||
                         (record->value.data != NULL && row_table_first(table, key) != NULL);
    if (!is_identified) {
        uint32_t number =
            record->key.data != NULL ? interner_find(&fold->record_keys, record->key) : INTERNER_ABSENT;
        key = number != INTERNER_ABSENT ? fold->keys_by_record_key.items[number] : INTERNER_ABSENT;
        if (!row->is_replaced &&
            (key == SEVERAL_KEYS || (record->key.data == NULL && record->value.data != NULL))) {
            refuse_row(fold, &(struct row){.key_to_fix = "mode", .problem = ROW_DELETE_PROBLEM}, record);
        }
    }
    if (row_table_first(table, key) == NULL) {
        return;
    }
    if (fold->request.on_change != NULL) {
        fold->request.on_change(fold->request.context, key, parts.values, row, record);
    }
    if (fold->request.layout->mode == MODE_CHANGELOG) {
        retract(table, key, parts.values);
    } else {
        clear(table, key, record);
    }
}

static void take_row(void *context, const struct row *row, const struct record *record)
{
    struct row_fold *fold = context;
    if (row->kind == ROW_SET) {
        set_row(fold, row, record);
    } else if (row->kind == ROW_DELETE_ALL) {
        fold->table->firsts.count = 0;
    } else if (row->kind == ROW_UNREADABLE) {
        refuse_row(fold, row, record);
    } else {
        delete_row(fold, row, record);
    }
}

static bool take_record(void *context, const struct record *record, struct error *error)
{
    struct row_fold *fold = context;
    return row_decode(fold->decoder, record, take_row, fold, error) &&
           (fold->problem == NULL || error_set(error, "a row cannot be read: %s", fold->problem));
}

struct row_fold *row_fold_new(struct row_table *table, const struct row_fold_request *request)
{
    struct row_fold *fold = memory_new(1, sizeof *fold);
    *fold = (struct row_fold){
        table, *request,
        row_decoder_new(request->contract, &table->columns->metric, request->layout, request->engine)};
    return fold;
}

struct record_sink row_fold_sink(struct row_fold *fold)
{
    return (struct record_sink){take_record, fold};
}

bool row_fold_finish(struct row_fold *fold, bool ok, struct error *error)
{
    const struct layout *layout = fold->request.layout;
    if (ok && fold->first_copy_line > 0 && !fold->has_updates && !layout->states_mode &&
        layout->delivery != DELIVERY_AT_LEAST_ONCE) {
        ok = error_set(
            error,
            "line %lld repeats an earlier row. In the pipeline file, give the results `mode: append` "
            "if each row should be there once, or `mode: upsert` if readers keep only the last row of "
            "a key",
            (long long)fold->first_copy_line);
    }
    row_decoder_free(fold->decoder);
    interner_free(&fold->record_keys);
    free(fold->keys_by_record_key.items);
    free(fold->versions.items);
    buffer_free(&fold->columns);
    buffer_free(&fold->list);
    arena_free(&fold->scratch);
    free(fold);
    return ok;
}
