/* The entries of a run of usual events, a column at a time. They are what decoded_event.c would give, and
 * whatever is not worth a loop of its own is left to that file. */
#include "recompute/chunk_decoder.h"
#include "recompute/measure.h"

struct row_run {
    struct chunk_decoder *decoder;
    struct event_batch *batch;
    struct chunk_input *own;
    size_t begin, end;
    bool passes[BATCH_ROWS]; /* the input's filter */
};

/* The others are those of record_problems_is_unusual, and the first of a chunk, which is a sample. */
void chunk_decoder_choose_rows(struct chunk_decoder *decoder)
{
    struct event_batch *batch = decoder->batch;
    const struct input *input = batch->input;
    const int64_t *times_ms = batch->columns[input->time].units;
    size_t count = batch->count;
    batch->is_usual[0] &= decoder->decoded->records > 0;
    for (size_t row = 0; timestamp_is_number(&input->fields[input->time].format) && row < count; row++) {
        batch->is_usual[row] &= !record_problems_doubts_unit(input, times_ms[row]);
    }
    for (size_t i = 0; i < input->dedup.by.count; i++) {
        const uint16_t *kinds = batch->columns[input->dedup.by.items[i]].kinds;
        for (size_t row = 0; input->dedup.by.items[i] != input->id && row < count; row++) {
            batch->is_usual[row] &= kinds[row] > VALUE_NULL;
        }
    }
}

static void add_records(struct row_run *run)
{
    struct chunk_decoder *decoder = run->decoder;
    const struct record *records = run->batch->records;
    int64_t count = (int64_t)(run->end - run->begin);
    int64_t filtered = 0;
    int64_t closing = 0;
    for (size_t row = run->begin, end = run->end; row < end; row++) {
        enum event_class class = run->passes[row] ? EVENT_ACCEPTED : EVENT_FILTERED;
        filtered += class == EVENT_FILTERED;
        closing += (records[row].marks & MARK_CLOSING) != 0;
        chunk_decoder_set_record(decoder, row, &records[row],
                                 entry_head(class, OPERATION_NONE, &records[row]));
    }
    for (size_t row = run->begin; decoder->options.hashes_records && row < run->end; row++) {
        record_hasher_add(&decoder->hasher, &records[row]);
    }
    memcpy(&decoder->columns[COLUMN_EVENT_TIME].rows[run->begin],
           &run->batch->columns[run->batch->input->time].units[run->begin], (size_t)count * sizeof(int64_t));
    decoder->decoded->closing_count += closing;
    run->own->classes[EVENT_FILTERED] += filtered;
    run->own->classes[EVENT_ACCEPTED] += count - filtered;
    run->own->usual += count;
    run->own->records += count;
    run->own->last_kafka_ms = records[run->end - 1].timestamp_ms;
}

static void count_present(const struct row_run *run)
{
    for (size_t i = 0; i < run->batch->input->field_count; i++) {
        const uint16_t *kinds = run->batch->columns[i].kinds;
        uint16_t present = 0;
        /* Only a loop of a known length is vectorised. */
        for (uint16_t row = 0, begin = (uint16_t)run->begin, end = (uint16_t)run->end;
             row < (uint16_t)BATCH_ROWS; row++) {
            present = (uint16_t)(present + ((row >= begin) & (row < end) & (kinds[row] != VALUE_ABSENT)));
        }
        run->own->present[i] += present;
    }
}

/* The column of a lone field; else NULL. */
static const struct field_column *lone_column(const struct row_run *run, const struct field_list *fields)
{
    return fields->count == 1 ? &run->batch->columns[fields->items[0]] : NULL;
}

ALWAYS_INLINE bool is_string(const struct field_column *column, size_t row)
{
    return column != NULL && column->kinds[row] == VALUE_STRING && column->scales[row] < 0;
}

static void note_dedup_keys(struct row_run *run)
{
    struct event_batch *batch = run->batch;
    const struct dedup rule = batch->input->dedup;
    const struct field_column *keys = lone_column(run, &rule.by);
    const int64_t *times_ms = batch->columns[batch->input->time].units;
    struct hash hashes[BATCH_ROWS];
    for (size_t row = run->begin, end = run->end; row < end; row++) {
        hashes[row] = is_string(keys, row)
                          ? hash_of(keys->texts[row])
                          : chunk_decoder_hash_key(run->decoder, event_batch_event(batch, row), &rule.by);
    }
    int64_t greatest_ms = run->own->greatest_time_ms;
    size_t index = (size_t)run->decoder->decoded->records;
    for (size_t row = run->begin, end = run->end; row < end; row++) {
        int64_t units = rule.keep == KEEP_HIGHEST ? batch->columns[rule.rank].units[row]
                        : rule.keep == KEEP_LAST  ? (int64_t)span_hash(batch->records[row].value)
                                                  : 0;
        int scale = rule.keep == KEEP_HIGHEST ? batch->columns[rule.rank].scales[row]
                    : rule.keep == KEEP_LAST  ? 0
                                              : -1;
        greatest_ms = GREATER(greatest_ms, times_ms[row]);
        dedup_note(&run->own->occurrences, &rule,
                   &(struct dedup_note){index++, hashes[row], &(struct decimal){units, scale}, greatest_ms,
                                        !run->passes[row]});
    }
    run->own->greatest_time_ms = greatest_ms;
}

/* Leaves the bit that says whether each passes clear. */
static void number_groups(struct row_run *run, const struct metric_plan *plan)
{
    const struct field_column *column = lone_column(run, &plan->metric->group_by);
    struct short_groups *known = plan->short_groups;
    int64_t *groups = plan->columns[COLUMN_GROUP].rows;
    bool has_groups = plan->metric->group_by.count > 0;
    uint32_t group = 0;
    for (size_t row = run->begin, end = run->end; row < end; row++) {
        uint64_t words[2];
        size_t slot = is_string(column, row) && span_to_words(column->texts[row], words)
                          ? *short_groups_probe(known, words, column->texts[row].length)
                          : 0;
        if (slot != 0) {
            group = known->items[slot - 1].group;
        } else if (has_groups || row == run->begin) {
            group = chunk_decoder_number_group(run->decoder, plan, event_batch_event(run->batch, row));
        }
        groups[row] = 2 * (int64_t)group + 2;
    }
}

static void fill(int64_t *rows, size_t count, int64_t value)
{
    for (size_t i = 0; i < count; i++) {
        rows[i] = value;
    }
}

/* For a count of all events, and for a measure of one field as it is. */
static bool copy_values(const struct row_run *run, const struct measure *measure, struct int_column *columns)
{
    const struct expression *expression = &measure->expression;
    size_t count = run->end - run->begin;
    int64_t *scales = &columns[VALUE_COLUMN_SCALE].rows[run->begin];
    int64_t *units = &columns[VALUE_COLUMN_LOW].rows[run->begin];
    if (measure_counts_all_events(measure)) {
        memset(scales, 0, count * sizeof *scales);
        fill(units, count, 1);
    } else if (measure->where.count == 0 && !measure_is_count(measure->kind) && expression->count == 1 &&
               expression->terms[0].operation == 'n') {
        const struct field_column *column = &run->batch->columns[expression->terms[0].name];
        for (size_t i = 0; i < count; i++) {
            scales[i] = column->scales[run->begin + i];
        }
        memcpy(units, &column->units[run->begin], count * sizeof *units);
    } else {
        return false;
    }
    memset(&columns[VALUE_COLUMN_HIGH].rows[run->begin], 0, count * sizeof(int64_t));
    return true;
}

static bool add_to_metric(struct row_run *run, const struct metric_plan *plan, struct error *error)
{
    const struct metric *metric = plan->metric;
    bool passes[BATCH_ROWS];
    memcpy(passes, run->passes, sizeof passes);
    event_batch_filter(run->batch, &metric->where, run->begin, run->end, passes);
    if (plan->group_owner == plan) {
        number_groups(run, plan);
    }
    const int64_t *owned = plan->group_owner->columns[COLUMN_GROUP].rows;
    int64_t *groups = plan->columns[COLUMN_GROUP].rows;
    for (size_t row = run->begin, end = run->end; row < end; row++) {
        groups[row] = (owned[row] & ~INT64_C(1)) | passes[row];
    }
    for (size_t i = 0; i < metric->measure_count; i++) {
        bool is_copied =
            copy_values(run, &metric->measures[i], &plan->columns[COLUMN_VALUES + i * VALUE_COLUMN_COUNT]);
        for (size_t row = run->begin; !is_copied && row < run->end; row++) {
            if (!chunk_decoder_set_value(run->decoder, plan, i, row, event_batch_event(run->batch, row),
                                         passes[row], error)) {
                return chunk_decoder_refuse(run->decoder, metric->input, &run->batch->records[row], error);
            }
        }
    }
    return true;
}

bool chunk_decoder_add_rows(struct chunk_decoder *decoder, size_t end, struct error *error)
{
    const struct input *input = decoder->batch->input;
    struct row_run run = {decoder, decoder->batch, decoder->decoded->inputs, decoder->row, end};
    memset(run.passes, true, sizeof run.passes);
    event_batch_filter(run.batch, &input->where, run.begin, end, run.passes);
    add_records(&run);
    count_present(&run);
    if (input->dedup.by.count > 0) {
        note_dedup_keys(&run);
    }
    for (size_t i = 0; i < decoder->plan_count; i++) {
        if (!add_to_metric(&run, &decoder->plans[i], error)) {
            return false;
        }
    }
    decoder->decoded->records += (int64_t)(end - run.begin);
    decoder->row = end;
    return true;
}
