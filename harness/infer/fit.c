#include "infer/fit.h"

#include <math.h>

enum {
    PROBE_ROWS = 5,
    ROW_WORK = 30, /* placing a row takes as long as reading so many values */
    FACTORS_MAX = 6
};

static uint32_t *number_groups(const struct draft *draft, struct interner *groups, bool of_results)
{
    size_t count = (of_results ? draft->results : draft->events)->rows.count;
    uint32_t *numbers = memory_new(count, sizeof *numbers);
    struct buffer key = {0};
    for (size_t record = 0; record < count; record++) {
        key.length = 0;
        for (size_t i = 0; i < draft->group_count; i++) {
            const struct draft_group *group = &draft->groups[i];
            if (group->column != NULL) {
                pack_span(&key, sample_column_cell(of_results ? group->column : group->field, record));
            }
        }
        buffer_add_char(&key, '.');
        numbers[record] = interner_add(groups, buffer_span(&key));
    }
    buffer_free(&key);
    return numbers;
}

/* The simpler come first, since the first wins a tie. */
static void list_measures(struct sample_fit *fit)
{
    const struct event_sample *events = fit->draft->events;
    const struct sample_column *factors[FACTORS_MAX];
    size_t factor_count = 0;
    LIST_PUSH(fit->measures, (struct draft_measure){.kind = MEASURE_COUNT});
    for (size_t i = 0; i < events->columns.count; i++) {
        const struct sample_column *field = &events->columns.items[i];
        bool is_amount = draft_is_amount(fit->draft, field);
        for (enum measure_kind kind = MEASURE_SUM; is_amount && kind <= MEASURE_AVG; kind++) {
            LIST_PUSH(fit->measures, (struct draft_measure){.kind = kind, .field = field});
        }
        if (is_amount && factor_count < FACTORS_MAX) {
            factors[factor_count++] = field;
        }
        LIST_PUSH(fit->measures, (struct draft_measure){.kind = MEASURE_COUNT_DISTINCT, .field = field});
    }
    for (size_t i = 0; i < factor_count; i++) {
        for (size_t j = i + 1; j < factor_count; j++) {
            LIST_PUSH(fit->measures,
                      (struct draft_measure){.kind = MEASURE_SUM, .field = factors[i], .factor = factors[j]});
        }
    }
}

void fit_begin(struct sample_fit *fit)
{
    struct interner groups = {0};
    fit->event_groups = number_groups(fit->draft, &groups, false);
    fit->row_groups = number_groups(fit->draft, &groups, true);
    interner_free(&groups);
    list_measures(fit);
    fit->matches = memory_new(fit->columns.count * fit->measures.count, sizeof *fit->matches);
    fit->seen_in = memory_new(fit->draft->events->rows.count, sizeof *fit->seen_in);
}

void fit_free(struct sample_fit *fit)
{
    free(fit->columns.items);
    free(fit->measures.items);
    free(fit->matches);
    free(fit->events.items);
    free(fit->rows.items);
    free(fit->rowless.items);
    free(fit->event_groups);
    free(fit->row_groups);
    free(fit->passing.items);
    free(fit->seen_in);
}

static int compare_events(const void *left, const void *right)
{
    const struct fit_event *a = left;
    const struct fit_event *b = right;
    return a->group != b->group ? (a->group > b->group) - (a->group < b->group)
                                : (a->time_ms > b->time_ms) - (a->time_ms < b->time_ms);
}

/* For each value of the ID, the record that counts, plus one. */
static size_t *choose_kept(const struct event_sample *events, struct draft_id id)
{
    size_t *kept = memory_new(interner_count(&id.field->values), sizeof *kept);
    for (size_t i = 0; i < events->rows.count; i++) {
        uint32_t value = sample_column_value(id.field, events->rows.items[i].named_by);
        if (value != INTERNER_ABSENT && (id.keep == DRAFT_KEEP_LATEST || kept[value] == 0)) {
            kept[value] = i + 1;
        }
    }
    return kept;
}

void fit_sort_events(struct sample_fit *fit)
{
    const struct draft *draft = fit->draft;
    size_t *kept = draft->id.keep != DRAFT_KEEP_ALL ? choose_kept(draft->events, draft->id) : NULL;
    fit->events.count = 0;
    for (size_t i = 0; i < draft->events->rows.count; i++) {
        int64_t time_ms = sample_column_time(draft->window.time, i);
        uint32_t id = kept != NULL ? sample_column_value(draft->id.field, i) : 0;
        if (time_ms != TIME_NONE && !draft->events->rows.items[i].is_removal && id != INTERNER_ABSENT &&
            (kept == NULL || kept[id] == i + 1)) {
            LIST_PUSH(fit->events, (struct fit_event){fit->event_groups[i], time_ms, i});
        }
    }
    if (fit->events.count > 0) {
        qsort(fit->events.items, fit->events.count, sizeof *fit->events.items, compare_events);
    }
    free(kept);
}

static size_t first_event_from(const struct sample_fit *fit, uint32_t group, int64_t time_ms)
{
    size_t low = 0;
    for (size_t high = fit->events.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_events(&fit->events.items[middle], &(struct fit_event){group, time_ms}) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* The window of a row, as the events' times are written. False if the row has no time. */
static bool find_window(const struct draft_window *window, size_t record, int64_t *start_ms, int64_t *end_ms)
{
    *start_ms = TIME_NONE;
    *end_ms = TIME_NEVER;
    if (window->bound == NULL) {
        return true;
    }
    int64_t bound_ms = sample_column_bound(window->bound, record);
    if (bound_ms == TIME_NONE) {
        return false;
    }
    bound_ms = zone_to_utc(window->bound_zone, bound_ms);
    *start_ms = window->bound_is_end ? grid_start_for_end(&window->grid, bound_ms) : bound_ms;
    *end_ms = grid_end(&window->grid, *start_ms);
    *start_ms += zone_period_at(window->time_zone, *start_ms).offset_ms;
    *end_ms += zone_period_at(window->time_zone, *end_ms).offset_ms;
    return true;
}

static bool rows_differ(const struct sample_fit *fit, size_t a, size_t b)
{
    bool differ = false;
    for (size_t i = 0; i < fit->columns.count; i++) {
        differ |=
            sample_column_value(fit->columns.items[i], a) != sample_column_value(fit->columns.items[i], b);
    }
    return differ;
}

/* The last window may still be open for some groups, so the period ends at its start. */
static void find_rowless(struct sample_fit *fit, int64_t from_ms, int64_t until_ms)
{
    ptrdiff_t *steps = memory_new(fit->events.count + 1, sizeof *steps);
    for (size_t i = 0; i < fit->rows.count; i++) {
        steps[fit->rows.items[i].first]++;
        steps[fit->rows.items[i].end]--;
    }
    fit->rowless.count = 0;
    ptrdiff_t rows = 0;
    for (size_t i = 0; i < fit->events.count; i++) {
        const struct fit_event *event = &fit->events.items[i];
        rows += steps[i];
        if (rows == 0 && event->time_ms >= from_ms && (event->time_ms < until_ms || from_ms == until_ms)) {
            LIST_PUSH(fit->rowless, event->record);
        }
    }
    free(steps);
}

void fit_place_rows(struct sample_fit *fit)
{
    const struct event_sample *results = fit->draft->results;
    struct interner cells = {0};
    int64_t first_start_ms = TIME_NEVER;
    int64_t last_start_ms = TIME_NONE;
    int64_t earliest_ms = TIME_NEVER;
    int64_t latest_ms = TIME_NONE;
    for (size_t i = 0; i < fit->events.count; i++) {
        earliest_ms = LESSER(earliest_ms, fit->events.items[i].time_ms);
        latest_ms = GREATER(latest_ms, fit->events.items[i].time_ms);
    }
    fit->work += fit->events.count + ROW_WORK * results->rows.count;
    fit->rows.count = fit->repeated_rows = 0;
    fit->rows_are_updated = false;
    for (size_t i = 0; i < results->rows.count; i++) {
        size_t named_by = results->rows.items[i].named_by;
        uint32_t group = fit->row_groups[named_by];
        int64_t start_ms = 0;
        int64_t end_ms = 0;
        if (!find_window(&fit->draft->window, named_by, &start_ms, &end_ms)) {
            continue;
        }
        const int64_t key[] = {group, start_ms};
        uint32_t cell = interner_add(&cells, INTERNER_KEY(key));
        if (cell == fit->rows.count) {
            LIST_PUSH(fit->rows, (struct fit_row){i, first_event_from(fit, group, start_ms),
                                                  first_event_from(fit, group, GREATER(start_ms, end_ms)),
                                                  start_ms <= latest_ms && end_ms > earliest_ms});
        } else {
            fit->repeated_rows++;
        }
        fit->rows_are_updated |= rows_differ(fit, fit->rows.items[cell].record, i);
        fit->rows.items[cell].record = i;
        first_start_ms = LESSER(first_start_ms, start_ms);
        last_start_ms = GREATER(last_start_ms, start_ms);
    }
    size_t left = 0;
    for (size_t i = 0; i < fit->rows.count; i++) {
        fit->rows.items[left] = fit->rows.items[i];
        left += fit->rows.items[i].is_in_period && !results->rows.items[fit->rows.items[i].record].is_removal;
    }
    fit->cell_count = fit->rows.count;
    fit->rows.count = left;
    find_rowless(fit, first_start_ms, last_start_ms);
    interner_free(&cells);
}

bool fit_filter_passes(const struct draft_filter *filter, size_t record)
{
    if (filter->field == NULL) {
        return true;
    }
    uint32_t value = sample_column_value(filter->field, record);
    if (value == INTERNER_ABSENT || filter->condition == DRAFT_EXISTS) {
        return value != INTERNER_ABSENT;
    }
    if (filter->condition == DRAFT_AT_LEAST || filter->condition == DRAFT_AT_MOST) {
        double number = filter->field->parsed[value].number;
        return filter->condition == DRAFT_AT_LEAST ? number >= filter->limit : number <= filter->limit;
    }
    return ((filter->values >> value & 1) != 0) == (filter->condition == DRAFT_ONE_OF);
}

/* Over the passing records. NAN if none has a value. */
static double compute(struct sample_fit *fit, const struct draft_measure *measure)
{
    if (measure->field == NULL) {
        return (double)fit->passing.count;
    }
    double figure = 0;
    size_t count = 0;
    fit->distinct_count_number++;
    for (size_t i = 0; i < fit->passing.count; i++) {
        uint32_t value = sample_column_value(measure->field, fit->passing.items[i]);
        if (value == INTERNER_ABSENT) {
            continue;
        }
        double number = measure->field->parsed[value].number;
        if (measure->kind == MEASURE_COUNT_DISTINCT) {
            number = fit->seen_in[value] != fit->distinct_count_number;
            fit->seen_in[value] = fit->distinct_count_number;
        } else if (measure->factor != NULL) {
            number *= sample_column_parsed(measure->factor, fit->passing.items[i]).number;
        }
        if (!isnan(number)) {
            figure = count++ == 0                   ? number
                     : measure->kind == MEASURE_MIN ? fmin(figure, number)
                     : measure->kind == MEASURE_MAX ? fmax(figure, number)
                                                    : figure + number;
        }
    }
    return count == 0 ? (double)NAN : measure->kind == MEASURE_AVG ? figure / (double)count : figure;
}

static void match_row(struct sample_fit *fit, const struct fit_row *row)
{
    fit->passing.count = 0;
    for (size_t i = row->first; i < row->end; i++) {
        if (fit_filter_passes(&fit->draft->filter, fit->events.items[i].record)) {
            LIST_PUSH(fit->passing, fit->events.items[i].record);
        }
    }
    fit->work += row->end - row->first + (fit->passing.count + fit->columns.count) * fit->measures.count;
    for (size_t i = 0; fit->passing.count > 0 && i < fit->measures.count; i++) {
        double figure = compute(fit, &fit->measures.items[i]);
        bool is_mean = fit->measures.items[i].kind == MEASURE_AVG;
        for (size_t j = 0; j < fit->columns.count; j++) {
            struct sample_value published = sample_column_parsed(fit->columns.items[j], row->record);
            double slack = fabs(figure) * 1e-9 + (is_mean ? published.last_place : 0);
            fit->matches[j * fit->measures.count + i] += fabs(figure - published.number) <= slack;
        }
    }
}

/* Gives the figures that match, each column being taken as the measure that suits it best. */
static size_t match_rows(struct sample_fit *fit, size_t stride, size_t *in_best_column)
{
    memset(fit->matches, 0, fit->columns.count * fit->measures.count * sizeof *fit->matches);
    for (size_t i = stride / 2; i < fit->rows.count; i += stride) {
        match_row(fit, &fit->rows.items[i]);
    }
    size_t total = 0;
    for (size_t i = 0; i < fit->columns.count; i++) {
        size_t most = 0;
        for (size_t j = 0; j < fit->measures.count; j++) {
            most = GREATER(most, fit->matches[i * fit->measures.count + j]);
        }
        total += most;
        *in_best_column = GREATER(*in_best_column, most);
    }
    return total;
}

size_t fit_probe(struct sample_fit *fit)
{
    return match_rows(fit, GREATER(fit->rows.count / PROBE_ROWS, 1), &(size_t){0});
}

struct fit_score fit_score(struct sample_fit *fit)
{
    size_t in_best_column = 0;
    size_t matches = match_rows(fit, 1, &in_best_column);
    size_t figures = fit->rows.count * fit->columns.count;
    if (matches == 0) {
        return (struct fit_score){0};
    }
    bool lacks_rows = false;
    for (size_t i = 0; !lacks_rows && i < fit->rowless.count; i++) {
        lacks_rows = fit_filter_passes(&fit->draft->filter, fit->rowless.items[i]);
    }
    return (struct fit_score){
        (double)matches / (double)(fit->cell_count * fit->columns.count) + (lacks_rows ? 0 : 1e-7),
        (double)in_best_column / (double)fit->rows.count, in_best_column, matches == figures && !lacks_rows};
}
