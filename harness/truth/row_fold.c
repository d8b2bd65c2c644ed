/* Applies result records to a row table, by the layout's mode. */
#include "truth/normaliser.h"
#include "truth/row_table.h"

enum {
    /* Identical rows are merged to save room alone, so a long list of a key's rows is not searched. */
    MERGE_DEPTH_MAX = 8
};

#define SEVERAL_KEYS (INTERNER_ABSENT - 1)

/* What compaction would leave of a Kafka key. */
struct keyed_record {
    uint32_t key;         /* of its row */
    struct table_row row; /* with no copies, once it is deleted */
};

struct row_fold {
    struct row_table *table;
    struct row_fold_request request;
    struct row_decoder *decoder;
    struct interner record_keys;
    LIST(struct keyed_record) keyed_records;
    bool has_moved_record_key;     /* from one row's key to another's */
    bool has_other_identity;       /* some row was set or deleted by no Kafka key that we know */
    LIST(struct decimal) versions; /* by key, if the layout has them */
    int64_t update_count;
    int64_t copy_count; /* of rows with no Kafka key that are the same as the one that they replace */
    const char *first_copy;
    const char *problem;
    struct normaliser normaliser;
};

/* A decoded row, cut in its parts. */
struct row_parts {
    struct span key, values;
    int64_t time_ms;
};

static struct row_parts cut(struct row_fold *fold, struct span packed)
{
    const struct columns *columns = fold->table->columns;
    size_t key_count = columns->metric.group_by.count;
    packed = normalise_row(&fold->normaliser, packed);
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
static struct keyed_record *note_record_key(struct row_fold *fold, const struct record *record, uint32_t key)
{
    uint32_t number = interner_add(&fold->record_keys, record->key);
    if (number == fold->keyed_records.count) {
        LIST_PUSH(fold->keyed_records, (struct keyed_record){key});
    }
    struct keyed_record *known = &fold->keyed_records.items[number];
    bool is_shared = fold->request.layout->mode == MODE_CHANGELOG && known->key != key &&
                     (known->key == SEVERAL_KEYS || row_table_first(fold->table, known->key) != NULL);
    fold->has_moved_record_key |= known->key != key && known->row.copies > 0;
    known->key = is_shared ? SEVERAL_KEYS : key;
    return known;
}

/* A topic that is keyed by something else than the query is, such as a rank, holds the last record of each
 * Kafka key. A preset's upsert is not enough to say so: the keys of a join repeat, and replace nothing. */
static void compact(struct row_fold *fold)
{
    const struct layout *layout = fold->request.layout;
    struct row_table *table = fold->table;
    if (layout->mode != MODE_UPSERT || !layout->states_mode || layout->version_path != NULL ||
        !fold->has_moved_record_key || fold->has_other_identity) {
        return;
    }
    table->rows.count = 0;
    memset(table->firsts.items, 0, table->firsts.count * sizeof *table->firsts.items);
    for (size_t i = 0; i < fold->keyed_records.count; i++) {
        struct keyed_record *record = &fold->keyed_records.items[i];
        if (record->row.copies > 0) {
            record->row.next = table->firsts.items[record->key];
            LIST_PUSH(table->rows, record->row);
            table->firsts.items[record->key] = (uint32_t)table->rows.count;
        }
    }
}

static const char *describe_place(struct row_fold *fold, const struct record *record)
{
    return record->partition == PARTITION_NONE
               ? arena_printf(&fold->table->arena, "line %lld", (long long)record->offset)
               : arena_printf(&fold->table->arena, "offset %lld of partition %d, which has no Kafka key,",
                              (long long)record->offset, (int)record->partition);
}

/* A provisional row or an earlier version is replaced in any mode. A plain file may have lost its keys on the
 * way, so there only a copy speaks against the preset. */
static void count_replacement(struct row_fold *fold, const struct table_row *old, bool is_copy,
                              const struct record *record)
{
    const struct layout *layout = fold->request.layout;
    bool is_by_mode = !old->is_provisional && fold->versions.count == 0;
    fold->update_count += !(is_copy && is_by_mode);
    if (!is_by_mode || record->key.data != NULL || layout->states_mode || layout_is_polled(layout) ||
        (is_copy && layout->delivery == DELIVERY_AT_LEAST_ONCE)) {
        return;
    }
    if (is_copy && fold->copy_count++ == 0) {
        fold->first_copy = describe_place(fold, record);
    }
    if (fold->table->doubtful_upsert == NULL && layout->mode == MODE_UPSERT &&
        (is_copy || record->partition != PARTITION_NONE)) {
        fold->table->doubtful_upsert = describe_place(fold, record);
    }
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

static void add_row(struct row_fold *fold, uint32_t key, struct table_row added, bool replaces,
                    const struct record *record)
{
    struct row_table *table = fold->table;
    for (uint32_t at = added.next, depth = 0; at > 0 && depth < MERGE_DEPTH_MAX; depth++) {
        struct table_row *other = &table->rows.items[at - 1];
        bool is_copy = span_equal(other->values, added.values);
        if (replaces) {
            count_replacement(fold, other, is_copy, record);
            added.values = is_copy ? other->values : arena_span(&table->arena, added.values);
            added.next = 0;
            *other = added;
            return;
        }
        if (is_copy) {
            other->copies++;
            return;
        }
        at = other->next;
    }
    added.values = arena_span(&table->arena, added.values);
    LIST_PUSH(table->rows, added);
    table->firsts.items[key] = (uint32_t)table->rows.count;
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
    struct keyed_record *keyed = record->key.data != NULL ? note_record_key(fold, record, key) : NULL;
    fold->has_other_identity |= keyed == NULL;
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
    add_row(fold, key, added, replaces, record);
    if (keyed != NULL) {
        keyed->row = *row_table_first(table, key);
    }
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
    uint32_t number =
        record->key.data != NULL ? interner_find(&fold->record_keys, record->key) : INTERNER_ABSENT;
    fold->update_count++;
    if (number != INTERNER_ABSENT) {
        fold->keyed_records.items[number].row.copies = 0;
    }
    /* Some engines leave nulls out, so a row that lacks a column of the key may still be found by the rest.
     */
    bool is_identified = (row->groups_present & key_bits) == key_bits ||
                         (record->value.data != NULL && row_table_first(table, key) != NULL);
    if (!is_identified) {
        key = number != INTERNER_ABSENT ? fold->keyed_records.items[number].key : INTERNER_ABSENT;
        if (!row->is_replaced &&
            (key == SEVERAL_KEYS || (record->key.data == NULL && record->value.data != NULL))) {
            refuse_row(fold, &(struct row){.key_to_fix = "mode", .problem = ROW_DELETE_PROBLEM}, record);
        }
    }
    if (row_table_first(table, key) == NULL) {
        return;
    }
    fold->has_other_identity |= number == INTERNER_ABSENT;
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
           (fold->problem == NULL ||
            error_set(error, "a row cannot be read: %s%s", fold->problem,
                      fold->table->columns->query.truth == TRUTH_COMMAND
                          ? ". The command must print only rows, and send its log to standard error"
                          : ""));
}

struct row_fold *row_fold_new(struct row_table *table, const struct row_fold_request *request)
{
    struct row_fold *fold = memory_new(1, sizeof *fold);
    *fold = (struct row_fold){
        table, *request,
        row_decoder_new(request->contract, &table->columns->metric, request->layout, request->engine),
        .normaliser = normaliser_of(table->columns)};
    return fold;
}

struct record_sink row_fold_sink(struct row_fold *fold)
{
    return (struct record_sink){take_record, fold};
}

bool row_fold_finish(struct row_fold *fold, bool ok, struct error *error)
{
    /* Running figures mostly change, so mere copies are more likely a stream that repeats its rows. */
    if (ok && fold->copy_count > fold->update_count) {
        ok = error_set(
            error,
            "%s repeats an earlier row. In the pipeline file, give the results `mode: append` "
            "if each row should be there once, or `mode: upsert` if readers keep only the last row of "
            "a key",
            fold->first_copy);
    }
    /* Where most records replace a row, they are running figures. */
    if (fold->update_count > (int64_t)fold->table->rows.count) {
        fold->table->doubtful_upsert = NULL;
    }
    compact(fold);
    row_decoder_free(fold->decoder);
    interner_free(&fold->record_keys);
    free(fold->keyed_records.items);
    free(fold->versions.items);
    normaliser_release(&fold->normaliser);
    free(fold);
    return ok;
}
