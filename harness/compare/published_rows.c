#include "compare/published_rows.h"

#include "compare/group_spelling.h"
#include "compare/live_rows.h"
#include "compare/row_index.h"

struct rows_reader {
    struct comparison *comparison;
    struct row_decoder *decoder;
    struct row_index index;
    struct live_rows live;
    struct group_spelling spelling;
    const char *misspelled_group;
    PAGED_LIST(struct decimal *) figures; /* of every row, if the metric has an average */
    bool has_average;
    struct unreadable_rows unreadable;
    int64_t in_seconds;
    uint32_t measures_present;
    uint64_t groups_present;
    const char *first_row;
    struct buffer place;
};

static const char *section(const struct comparison *comparison)
{
    return arena_printf(&comparison->analysis->arena, "%s.%s",
                        comparison->side == SIDE_RESULTS ? "results" : "baseline", comparison->metric->name);
}

void published_rows_note_unreadable(void *context, const struct row *row, const struct record *record)
{
    struct unreadable_rows *unreadable = context;
    struct comparison *comparison = unreadable->comparison;
    struct buffer place = {0};
    struct arena *arena = &comparison->analysis->arena;
    struct finding finding = comparison_finding(comparison);
    record_write_place(&place, record);
    finding.cause = CAUSE_UNREADABLE_ROW;
    const char *fix =
        (record->marks & MARK_MISALIGNED) != 0
            ? "the row at its source: quote each cell that holds the delimiter"
            : arena_printf(arena, "%s.%s in the pipeline file", section(comparison), row->key_to_fix);
    finding.remedy = arena_printf(
        arena, "Fix %s%s.", (record->marks & MARK_MISALIGNED) != 0 ? "" : "the row at its source, or ", fix);
    finding.detail = arena_printf(arena, "the row at %s cannot be read: %s: %.*s", buffer_text(&place),
                                  row->problem, SPAN_SHORT(record->value));
    findings_add(&comparison->analysis->findings, finding);
    buffer_free(&place);
    if (unreadable->count++ == 0) {
        unreadable->first_problem = arena_printf(arena, "%s; fix %s", finding.detail, fix);
    }
}

bool published_rows_same_figures(const struct metric *metric, const struct decimal *a,
                                 const struct decimal *b)
{
    for (size_t i = 0; i < metric->measure_count; i++) {
        if (!decimal_same(a[i], b[i])) {
            return false;
        }
    }
    return true;
}

bool published_row_supersedes(const struct published_row *row, const struct published_row *earlier)
{
    return earlier == NULL || decimal_is_null(row->version) ||
           decimal_compare(row->version, earlier->version) >= 0;
}

/* Under append, a second row is in order only as a new version, or as the successor of one that was not
 * final. */
static bool repeats(const struct comparison *comparison, const struct compared_cell *compared,
                    const struct published_row *row)
{
    for (const struct published_row *other = compared->newest; other != NULL; other = other->earlier) {
        bool superseded = decimal_is_null(row->version)
                              ? other->status == STATUS_PROVISIONAL || other->status == STATUS_STALE
                              : other->values == NULL || decimal_compare(other->version, row->version) != 0 ||
                                    other->status != row->status;
        if (other->values != NULL && !superseded) {
            return comparison->layout->delivery != DELIVERY_AT_LEAST_ONCE ||
                   !published_rows_same_figures(comparison->metric, other->values, row->values);
        }
        if (other->values == NULL || decimal_is_null(row->version) ||
            (other == compared->current && decimal_compare(other->version, row->version) < 0)) {
            break;
        }
    }
    return false;
}

/* A row's figures follow it. */
static size_t row_bytes(const struct comparison *comparison)
{
    return sizeof(struct published_row) + comparison->metric->measure_count * sizeof(struct decimal);
}

static struct decimal *figures_of(struct published_row *row)
{
    return (struct decimal *)(row + 1);
}

/* The rows of a cell lie together, in blocks that grow with their number, so that its history is in few
 * pages. */
static struct published_row *add_row(struct comparison *comparison, const struct published_row *earlier)
{
    enum {
        BLOCK_ROWS_MAX = 256
    };
    uint32_t number = earlier != NULL ? earlier->number + 1 : 0;
    bool has_room = earlier != NULL && earlier->spare_rows > 0;
    uint32_t room = has_room ? earlier->spare_rows : LESSER(1 + number / 4, BLOCK_ROWS_MAX);
    struct published_row *row = has_room ? (void *)((char *)earlier + row_bytes(comparison))
                                         : arena_new(&comparison->arena, room, row_bytes(comparison));
    *row = (struct published_row){.earlier = earlier, .number = number, .spare_rows = room - 1};
    return row;
}

static void publish(struct rows_reader *reader, uint32_t cell, const struct row *row,
                    const struct record *record)
{
    struct comparison *comparison = reader->comparison;
    struct compared_cell *compared = comparison_ensure_cell(comparison, cell);
    bool is_changelog = comparison->layout->mode == MODE_CHANGELOG;
    if (is_changelog && row->kind != ROW_SET) {
        compared->current = live_rows_remove(&reader->live, cell, row, record);
        if (compared->current != NULL) {
            return;
        }
    }
    struct published_row *published = add_row(comparison, compared->newest);
    published->status = row->status;
    published->version = row->version;
    published->seen_ms = record->seen_ms;
    published->wrong_end_ms = row->wrong_end_ms;
    if (row->kind != ROW_SET) {
        compared->current = NULL;
    } else {
        struct decimal *figures = memcpy(figures_of(published), row->values,
                                         comparison->metric->measure_count * sizeof *row->values);
        published->values = figures;
        if (reader->has_average) {
            PAGED_PUSH(comparison->analysis->pager, reader->figures, figures);
        }
        compared->repeated |=
            (record->marks & MARK_SECOND_ROW) != 0 ||
            (comparison->layout->mode == MODE_APPEND && repeats(comparison, compared, published));
        if (published_row_supersedes(published, compared->current)) {
            compared->current = published;
        }
    }
    compared->newest = published;
    if (is_changelog && row->kind == ROW_SET) {
        live_rows_add(&reader->live, cell, row, record);
    }
}

static void delete_by_key(struct rows_reader *reader, const struct row *row, const struct record *record)
{
    uint32_t cell = row_index_find(&reader->index, row, record);
    if (cell < ROW_INDEX_AMBIGUOUS) {
        publish(reader, cell, row, record);
    } else if (cell == ROW_INDEX_AMBIGUOUS && !row->is_replaced) {
        published_rows_note_unreadable(
            &reader->unreadable, &(struct row){.key_to_fix = "mode", .problem = ROW_DELETE_PROBLEM}, record);
    }
}

static bool has_row(const struct comparison *comparison, uint32_t cell)
{
    return cell < comparison->cells.count && comparison_published(comparison, cell) != NULL;
}

static void check_spelling(struct rows_reader *reader, const struct row *row, const struct record *record)
{
    const char *mistake =
        reader->misspelled_group == NULL ? group_spelling_check(&reader->spelling, row->group) : NULL;
    if (mistake != NULL) {
        reader->place.length = 0;
        record_write_place(&reader->place, record);
        reader->misspelled_group = arena_printf(&reader->comparison->arena, "in the row at %s, %s",
                                                buffer_text(&reader->place), mistake);
    }
}

static void take_placed_row(struct rows_reader *reader, const struct row *row, const struct record *record)
{
    struct comparison *comparison = reader->comparison;
    uint32_t group =
        interner_add(&comparison->analysis->ledger->groups[comparison->metric_index], row->group);
    uint32_t cell = cell_table_find(&comparison->expected, row->start_ms, group);
    /* Where a database logs only the primary key of a deleted row, Debezium gives zeros for the rest. */
    if (row->kind == ROW_DELETE && row->image.kind == VALUE_OBJECT && !has_row(comparison, cell) &&
        comparison_is_zero(comparison->metric, row->values)) {
        delete_by_key(reader, row, record);
        return;
    }
    if (cell == INTERNER_ABSENT) {
        cell = cell_table_ensure(
            &comparison->expected,
            (struct window){row->start_ms, grid_end(&comparison->metric->grid, row->start_ms)}, group);
    }
    if (row->kind == ROW_SET) {
        row_index_add(&reader->index, row, record, cell);
        if (group >= reader->spelling.known_groups) {
            check_spelling(reader, row, record);
        }
        if (comparison->row_count++ == 0) {
            reader->first_row = arena_printf(&comparison->arena, "%.*s", SPAN_SHORT(record->value));
        }
        reader->measures_present |= row->measures_present;
        reader->groups_present |= row->groups_present;
        reader->in_seconds += row->in_seconds;
    }
    publish(reader, cell, row, record);
}

static void take_row(void *context, const struct row *row, const struct record *record)
{
    struct rows_reader *reader = context;
    if (row->kind == ROW_UNREADABLE) {
        published_rows_note_unreadable(&reader->unreadable, row, record);
    } else if (row->kind == ROW_DELETE_BY_KEY) {
        delete_by_key(reader, row, record);
    } else if (row->kind != ROW_DELETE_ALL) {
        take_placed_row(reader, row, record);
    } else {
        for (uint32_t cell = 0; cell < reader->comparison->cells.count; cell++) {
            if (has_row(reader->comparison, cell)) {
                publish(reader, cell, row, record);
            }
        }
    }
}

static void unpad_averages(const struct rows_reader *reader, size_t measure)
{
    int places = 0;
    for (size_t i = 0; i < reader->figures.count; i++) {
        places = GREATER(places, decimal_trim(reader->figures.items[i][measure]).scale);
    }
    for (size_t i = 0; i < reader->figures.count; i++) {
        struct decimal *figure = &reader->figures.items[i][measure];
        *figure = decimal_is_null(*figure) ? *figure : measure_unpad_average(*figure, places);
    }
}

static bool take_record(void *context, const struct record *record, struct error *error)
{
    struct rows_reader *reader = context;
    return row_decode(reader->decoder, record, take_row, reader, error);
}

static bool no_event_has(const struct comparison *comparison, int field)
{
    const struct record_problems *problems = &comparison_input(comparison)->problems;
    return field != FIELD_NONE && problems->records > 0 && problems->fields[field].present == 0;
}

/* A field of the measure that no event has, or FIELD_NONE. */
static int find_unknown_operand(const struct comparison *comparison, const struct measure *measure)
{
    for (size_t i = 0; i < measure->expression.count; i++) {
        const struct term *term = &measure->expression.terms[i];
        if (term->operation == 'n' && no_event_has(comparison, term->name)) {
            return term->name;
        }
    }
    return no_event_has(comparison, measure->field) ? measure->field : FIELD_NONE;
}

static bool refuse_unknown(const struct comparison *comparison, int field, const char *name,
                           struct error *error)
{
    return error_set(error,
                     "no event has the field %s and no row has %s, so nothing would be compared; check the "
                     "names in the contract",
                     comparison->metric->input->fields[field].path, name);
}

/* Some engines leave nulls out, so a field that no row has is right if the events have it and it is null. */
static bool expected_has_measure(const struct cell_table *table, size_t measure)
{
    for (uint32_t cell = 0; cell < table->cells.count; cell++) {
        if (cell_table_totals(table, cell)[measure].count > 0) {
            return true;
        }
    }
    return false;
}

static bool expected_has_group(const struct cell_table *table, size_t part)
{
    for (uint32_t cell = 0; cell < table->cells.count; cell++) {
        struct unpacker in = unpacker_of(cell_table_key(table, cell).group);
        struct span value = {0};
        for (size_t i = 0; i <= part; i++) {
            value = unpack_span(&in);
        }
        if (value.data != NULL) {
            return true;
        }
    }
    return false;
}

static bool refuse_layout(const struct rows_reader *reader, const char *key, const char *name,
                          const char *path, struct error *error)
{
    return error_set(
        error,
        "no row has the field %s; say where %s is, with %s.%s in the pipeline file. The first row is: %s",
        path != NULL ? path : name, name, section(reader->comparison), key, reader->first_row);
}

static bool check_layout(const struct rows_reader *reader, struct error *error)
{
    const struct comparison *comparison = reader->comparison;
    const struct metric *metric = comparison->metric;
    /* With no events to say that a field is null, a column that both sides lack would go uncompared. */
    bool gives_expected = comparison->analysis->lacks_events && comparison->side == SIDE_BASELINE;
    if (comparison->row_count == 0) {
        return reader->unreadable.count < 2 ||
               error_set(error, "no row can be read; %s", reader->unreadable.first_problem);
    }
    if (reader->misspelled_group != NULL) {
        return error_set(error, "%s", reader->misspelled_group);
    }
    if (reader->in_seconds * 2 > comparison->row_count) {
        return error_set(error,
                         "the rows seem to give their window in epoch seconds; say so with %s.%s: {format: "
                         "epoch_s} in the pipeline file. The first row is: %s",
                         section(comparison), comparison->layout->time_is_end ? "window_end" : "window_start",
                         reader->first_row);
    }
    for (size_t i = 0; i < metric->measure_count; i++) {
        int unknown = find_unknown_operand(comparison, &metric->measures[i]);
        if ((reader->measures_present >> i & 1) == 0 && unknown != FIELD_NONE) {
            return refuse_unknown(comparison, unknown, metric->measures[i].name, error);
        }
        if ((reader->measures_present >> i & 1) == 0 &&
            (gives_expected || expected_has_measure(&comparison->expected, i))) {
            return refuse_layout(reader, "measures", metric->measures[i].name,
                                 comparison->layout->measure_paths[i], error);
        }
    }
    for (size_t i = 0; i < metric->group_by.count; i++) {
        bool absent = (reader->groups_present >> LESSER(i, 63) & 1) == 0;
        if (absent && no_event_has(comparison, metric->group_by.items[i])) {
            return refuse_unknown(comparison, metric->group_by.items[i], "it", error);
        }
        if (absent && (gives_expected || expected_has_group(&comparison->expected, i))) {
            return refuse_layout(reader, "group", metric->input->fields[metric->group_by.items[i]].path,
                                 comparison->layout->group_paths[i], error);
        }
    }
    return true;
}

bool published_rows_read(struct comparison *comparison, struct error *error)
{
    struct analysis *analysis = comparison->analysis;
    const struct engine *engine = comparison->side == SIDE_RESULTS ? analysis->pipeline->engine : &engines[0];
    const struct metric *metric = comparison->metric;
    struct rows_reader reader = {comparison,
                                 row_decoder_new(analysis->contract, metric, comparison->layout, engine),
                                 {comparison, interner_paged(analysis->pager)}};
    reader.unreadable.comparison = comparison;
    reader.live = (struct live_rows){comparison, reader.decoder, .arena.pager = analysis->pager};
    reader.spelling = (struct group_spelling){
        comparison, interner_count(&analysis->ledger->groups[comparison->metric_index]),
        interner_paged(analysis->pager)};
    for (size_t i = 0; i < metric->measure_count; i++) {
        reader.has_average |= metric->measures[i].kind == MEASURE_AVG;
    }
    bool ok = packet_read(analysis->packet, comparison->stream, (struct record_sink){take_record, &reader},
                          error) &&
              check_layout(&reader, error);
    for (size_t i = 0; i < metric->measure_count; i++) {
        if (metric->measures[i].kind == MEASURE_AVG) {
            unpad_averages(&reader, i);
        }
    }
    live_rows_mark_repeats(&reader.live);
    live_rows_free(&reader.live);
    group_spelling_free(&reader.spelling);
    row_decoder_free(reader.decoder);
    row_index_free(&reader.index);
    pager_free(analysis->pager, reader.figures.items);
    buffer_free(&reader.place);
    return ok || error_prefix(error, "%s", facts_stream(analysis->facts, comparison->stream)->source);
}

void published_rows_lay_out(struct comparison *comparison)
{
    for (size_t cell = 0; cell < comparison->cells.count; cell++) {
        struct compared_cell *compared = &comparison->cells.items[cell];
        if (compared->newest != NULL) {
            struct published_row *copy =
                arena_copy(&comparison->arena, compared->newest, 1, row_bytes(comparison));
            copy->values = copy->values != NULL ? figures_of(copy) : NULL;
            copy->spare_rows = 0;
            compared->current = compared->current == compared->newest ? copy : compared->current;
            compared->newest = copy;
        }
    }
}
