#include "truth/time_formats.h"

#include "spec/result_layout.h"

enum {
    RECORDS_TRIED = 100000,
    TIMES_TRIED = 1000
};

struct format_trial {
    const struct time_format *format;
    struct layout layout;
    struct row_decoder *decoder;
    int64_t scores[FIELDS_MAX];
};

struct format_choice {
    const struct columns *columns;
    LIST(size_t) open_columns;
    LIST(struct format_trial) trials; /* the usual format first */
    struct format_trial *current;
    struct interner expected;
    int64_t record_count;
    struct buffer packed;
};

static bool is_same_format(const struct time_format *a, const struct time_format *b)
{
    return a->style == b->style && a->zone == b->zone && span_equal(span_of(a->pattern), span_of(b->pattern));
}

static void add_trial(struct format_choice *choice, const struct time_format *format)
{
    for (size_t i = 0; i < choice->trials.count; i++) {
        if (is_same_format(choice->trials.items[i].format, format)) {
            return;
        }
    }
    LIST_PUSH(choice->trials, (struct format_trial){format});
}

static void list_trials(struct format_choice *choice, const struct row_fold_request *request)
{
    const struct contract *contract = request->contract;
    const struct layout *layout = request->layout;
    add_trial(choice, &layout->time_format);
    for (const struct input *input = contract->inputs; input < contract->inputs + contract->input_count;
         input++) {
        for (const struct field *field = input->fields; field < input->fields + input->field_count; field++) {
            enum time_style style = field->format.style;
            bool is_usual = style == TIME_EPOCH_MS ||
                            ((style == TIME_ISO8601 || style == TIME_AUTO) && field->format.zone == NULL);
            if (field->type == FIELD_TIMESTAMP && !is_usual) {
                add_trial(choice, &field->format);
            }
        }
    }
    const struct columns *columns = choice->columns;
    for (size_t i = 0; i < columns->metric.group_by.count + columns->query.value_count; i++) {
        const struct field *field = &columns->input.fields[i];
        if (field->type == FIELD_TIMESTAMP &&
            layout_column_format(layout, field->path) == &layout->time_format) {
            LIST_PUSH(choice->open_columns, i);
        }
    }
}

/* A time counts once alone, and once with its row's other columns: windows an hour apart have equal times. */
static void visit_times(struct format_choice *choice, struct span key, struct span values)
{
    const struct columns *columns = choice->columns;
    struct span texts[FIELDS_MAX] = {0};
    struct unpacker in = unpacker_of(key);
    choice->packed.length = 0;
    for (size_t i = 0; i < columns->metric.group_by.count + columns->query.value_count; i++) {
        in = unpacker_more(&in) ? in : unpacker_of(values);
        texts[i] = unpack_span(&in);
        if (columns->input.fields[i].type < FIELD_TIMESTAMP && columns->rules[i].tolerance.value.units == 0 &&
            columns->rules[i].time_part == TIME_PART_NONE) {
            pack_span(&choice->packed, texts[i]);
        }
    }
    uint64_t others = span_hash(buffer_span(&choice->packed));
    for (size_t i = 0; i < 2 * choice->open_columns.count; i++) {
        size_t column = choice->open_columns.items[i / 2];
        uint64_t hash =
            span_hash(texts[column].data != NULL ? texts[column] : span_of("")) + column + (i % 2) * others;
        struct span bytes = {(const char *)&hash, sizeof hash};
        if (choice->current == NULL) {
            (void)interner_add(&choice->expected, bytes);
        } else {
            choice->current->scores[column] += interner_find(&choice->expected, bytes) != INTERNER_ABSENT;
        }
    }
}

static void score_row(void *context, const struct row *row, const struct record *record)
{
    (void)record;
    if (row->kind == ROW_SET) {
        visit_times(context, row->group, span_of(""));
    }
}

static bool score_record(void *context, const struct record *record, struct error *error)
{
    struct format_choice *choice = context;
    bool ok = true;
    choice->record_count++;
    for (size_t i = 0; ok && choice->record_count <= RECORDS_TRIED && i < choice->trials.count; i++) {
        choice->current = &choice->trials.items[i];
        ok = row_decode(choice->current->decoder, record, score_row, choice, error);
    }
    return ok;
}

static bool run_trials(struct format_choice *choice, const struct row_table *expected,
                       const struct row_fold_request *request, struct record_source published,
                       struct arena *arena, struct error *error)
{
    const struct columns *columns = choice->columns;
    for (uint32_t key = 0; key < expected->firsts.count; key++) {
        for (const struct table_row *row = row_table_first(expected, key); row != NULL;
             row = row_table_next(expected, row)) {
            visit_times(choice, interner_key(&columns->keys, key), row->values);
        }
    }
    for (size_t i = 0; i < choice->trials.count; i++) {
        struct format_trial *trial = &choice->trials.items[i];
        trial->layout = *request->layout;
        for (size_t j = 0; j < choice->open_columns.count; j++) {
            layout_set_column_format(&trial->layout,
                                     columns->input.fields[choice->open_columns.items[j]].path, trial->format,
                                     arena);
        }
        trial->decoder =
            row_decoder_new(request->contract, &columns->metric, &trial->layout, request->engine);
    }
    return published.read(published.context, (struct record_sink){score_record, choice}, error);
}

bool time_formats_choose(const struct layout **out, const struct row_table *expected,
                         const struct row_fold_request *request, struct record_source published,
                         struct arena *arena, struct error *error)
{
    struct format_choice choice = {expected->columns};
    struct layout *layout = arena_copy(arena, request->layout, 1, sizeof *layout);
    list_trials(&choice, request);
    bool ok = choice.trials.count == 1 || choice.open_columns.count == 0 ||
              run_trials(&choice, expected, request, published, arena, error);
    for (size_t i = 0; i < choice.open_columns.count; i++) {
        size_t column = choice.open_columns.items[i];
        const struct format_trial *best = choice.trials.items;
        for (const struct format_trial *trial = best; trial < choice.trials.items + choice.trials.count;
             trial++) {
            best = trial->scores[column] > best->scores[column] ? trial : best;
        }
        if (best != choice.trials.items) {
            layout_set_column_format(layout, choice.columns->input.fields[column].path, best->format, arena);
        }
    }
    for (size_t i = 0; i < choice.trials.count; i++) {
        row_decoder_free(choice.trials.items[i].decoder);
    }
    free(choice.trials.items);
    free(choice.open_columns.items);
    interner_free(&choice.expected);
    buffer_free(&choice.packed);
    *out = layout;
    return ok;
}

/* Of the key's newest row; TIME_NONE if there is none. */
static int64_t time_in(const struct row_table *table, uint32_t key, size_t column)
{
    const struct table_row *row = row_table_first(table, key);
    struct span text = row != NULL ? row_table_column(table->columns, key, row, column) : (struct span){0};
    int64_t time_ms = TIME_NONE;
    return text.data != NULL && timestamp_parse(&(struct time_format){0}, text, &time_ms) ? time_ms
                                                                                          : TIME_NONE;
}

/* Whether most of the first published times lie among the expected ones only if they are read as seconds. */
static bool is_in_seconds(const struct row_table *expected, const struct row_table *published, size_t column)
{
    int64_t first_ms = INT64_MAX;
    int64_t last_ms = TIME_NONE;
    for (uint32_t key = 0; key < expected->firsts.count; key++) {
        int64_t time_ms = time_in(expected, key, column);
        if (time_ms != TIME_NONE) {
            first_ms = LESSER(first_ms, time_ms - DAY_MS);
            last_ms = GREATER(last_ms, time_ms + DAY_MS);
        }
    }
    int64_t lead = 0;
    for (uint32_t key = 0, tried = 0;
         last_ms != TIME_NONE && key < published->firsts.count && tried < TIMES_TRIED; key++) {
        int64_t time = time_in(published, key, column);
        tried += time != TIME_NONE;
        bool fits =
            time > 0 && time < first_ms && time >= first_ms / SECOND_MS && time <= last_ms / SECOND_MS;
        lead += time == TIME_NONE ? 0 : fits ? 1 : -1;
    }
    return lead > 0;
}

bool time_formats_check_units(const struct row_table *expected, const struct row_table *published,
                              const struct layout *layout, const char *section, struct error *error)
{
    const struct columns *columns = expected->columns;
    for (size_t i = 0; i < columns->metric.group_by.count + columns->query.value_count; i++) {
        const struct field *field = &columns->input.fields[i];
        if (field->type == FIELD_TIMESTAMP &&
            layout_column_format(layout, field->path) == &layout->time_format &&
            is_in_seconds(expected, published, i)) {
            return error_set(error,
                             "the rows seem to give %s in epoch seconds; say so with %s.%s.columns: {%s: "
                             "{format: epoch_s}} in the pipeline file. The first row is: %s",
                             field->path, section, columns->metric.name, field->path,
                             published->first_record);
        }
    }
    return true;
}
