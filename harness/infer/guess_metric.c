#include "infer/guess_metric.h"

#include "infer/search.h"

static bool is_key(const struct sample_column *column)
{
    return span_starts(span_of(column->path), "@key");
}

static int score_as_group(const struct draft *draft, const struct sample_column *column,
                          const struct sample_column *field)
{
    size_t distinct = interner_count(&column->values);
    size_t shared = 0;
    for (uint32_t i = 0; i < distinct; i++) {
        shared += interner_find(&field->values, interner_key(&column->values, i)) != INTERNER_ABSENT;
    }
    bool named = strcasecmp(column->leaf, field->leaf) == 0;
    bool is_given = false;
    for (size_t i = 0; i < draft->group_count; i++) {
        if (draft->groups[i].field == field && draft->groups[i].column != NULL) {
            return 0;
        }
        is_given |= draft->groups[i].field == field;
    }
    if (field == draft->window.time || (draft->options->group_by.count > 0 && !is_given)) {
        return 0;
    }
    /* A count shares its values with any small number, so a numeric group must show more than that. */
    if (sample_column_is_numeric(column) && !is_given &&
        !(column->type == FIELD_INTEGER &&
          (named && !is_key(column) && !sample_column_is_code(column)
               ? shared == distinct
               : is_key(column) || (sample_column_is_code(column) && sample_column_is_code(field))))) {
        return 0;
    }
    return 2 * (shared * 2 > distinct) + named;
}

static void fit_group(struct draft *draft, const struct sample_column *column)
{
    const struct sample_column *best = NULL;
    int best_score = 0;
    for (size_t i = 0; i < draft->events->columns.count; i++) {
        int score = score_as_group(draft, column, &draft->events->columns.items[i]);
        best = score > best_score ? &draft->events->columns.items[i] : best;
        best_score = GREATER(best_score, score);
    }
    size_t at = 0;
    while (at < draft->group_count && draft->groups[at].field != best) {
        at++;
    }
    if (best != NULL && at < DRAFT_GROUPS_MAX) {
        draft->groups[at] = (struct draft_group){best, column};
        draft->group_count += at == draft->group_count;
    }
}

/* 0 if the column's name does not suggest the measure. */
static int score_name(const struct sample_column *column, const struct draft_measure *measure)
{
    static const char *const words[] = {
        [MEASURE_COUNT] = "count cnt n num events", [MEASURE_SUM] = "sum total",
        [MEASURE_MIN] = "min lowest smallest",      [MEASURE_MAX] = "max highest largest peak",
        [MEASURE_AVG] = "avg average mean",         [MEASURE_COUNT_DISTINCT] = "distinct unique"};
    bool says_kind = sample_column_says(column, words[measure->kind]);
    if (measure->factor != NULL) {
        return 0;
    }
    if (measure->field == NULL) {
        return says_kind && column->type == FIELD_INTEGER ? 2 : 0;
    }
    bool says_field = strcasecmp(column->leaf, measure->field->leaf) == 0 ||
                      sample_column_says(column, measure->field->leaf);
    return !says_field ? 0 : says_kind ? 3 : measure->kind == MEASURE_SUM;
}

static bool fit_measure(struct draft *draft, const struct sample_fit *fit, size_t index)
{
    const struct sample_column *column = fit->columns.items[index];
    struct draft_measure best = {0};
    size_t best_score = 0;
    for (size_t i = 0; i < fit->measures.count; i++) {
        struct draft_measure measure = fit->measures.items[i];
        size_t matches = fit->matches[index * fit->measures.count + i];
        /* A few rows match by luck, as a cell of one event does for sum, min and max alike. */
        measure.rows_matched = matches * 3 >= fit->rows.count ? matches : 0;
        size_t score = 4 * measure.rows_matched + (size_t)score_name(column, &measure);
        if (score > best_score && (measure.kind != MEASURE_COUNT_DISTINCT || column->type == FIELD_INTEGER)) {
            best = measure;
            best_score = score;
        }
    }
    if (best_score > 0) {
        best.column = column->path;
        draft_add_measure(draft, column->leaf, best);
    }
    return best_score > 0;
}

/* A Kafka key often repeats a column of the value. */
static bool repeats_a_group(const struct draft *draft, const struct sample_column *column)
{
    bool repeats = false;
    for (size_t i = 0; is_key(column) && i < draft->group_count; i++) {
        const struct sample_column *other = draft->groups[i].column;
        repeats |= other != NULL && interner_count(&other->values) == interner_count(&column->values) &&
                   span_equal(sample_column_cell(other, 0), sample_column_cell(column, 0));
    }
    return repeats;
}

static bool is_free(const struct draft *draft, const struct sample_column *column)
{
    bool taken = column->is_time || sample_column_is_bookkeeping(column) || repeats_a_group(draft, column);
    for (size_t i = 0; i < draft->group_count; i++) {
        taken |= draft->groups[i].column == column;
    }
    return !taken;
}

static void leave_unplaced(struct draft *draft, const struct sample_column *column)
{
    buffer_separate(&draft->unplaced, ", ");
    buffer_add_text(&draft->unplaced, column->path);
}

/* What would fit the sample as well, and yet be wrong. */
static void add_doubts(struct draft *draft, const struct sample_fit *fit)
{
    struct buffer *out = &draft->doubts;
    const struct draft_window *window = &draft->window;
    const struct zone *zone = window->time_zone != NULL ? window->time_zone : window->grid.zone;
    if (draft->filter.field != NULL) {
        buffer_printf(
            out,
            "the results leave out events by their %s, so the contract has a `where`; check that the job "
            "means to, and what it does with values that the sample lacks\n",
            draft->filter.field->path);
    }
    if (zone != NULL) {
        buffer_printf(out,
                      "the zone %s fits the sample, and so may others with other clock changes; check it\n",
                      zone->name);
    }
    if (window->bound == NULL) {
        buffer_add_text(out, "the results are read as running totals, with no window\n");
    } else if (interner_count(&window->bound->values) == 1 && draft->options->window_ms == 0) {
        buffer_add_text(out, "the results have only one window, so check its size\n");
    }
    if (draft->rows_are_updated && !draft->results->has_envelopes) {
        buffer_add_text(out,
                        "the results have several rows for one window and group, so the last is taken\n");
    }
    if (event_sample_is_most(fit->rows.count, fit->events.count)) {
        buffer_add_text(out, "the results have about a row for each event, so one measure fits as well as "
                             "another. " DRAFT_SQL_ADVICE "\n");
    }
}

static bool check_shape(const struct draft *draft, struct error *error)
{
    const struct event_sample *results = draft->results;
    bool has_time = false;
    for (size_t i = 0; i < results->columns.count; i++) {
        has_time |=
            results->columns.items[i].is_time && !sample_column_is_bookkeeping(&results->columns.items[i]);
    }
    if (!has_time && draft->options->window_ms > 0) {
        return error_set(error, "--window: no column of the results holds a window's start or end");
    }
    for (size_t i = 0; i < draft->group_count; i++) {
        if (draft->groups[i].column != NULL && draft->groups[i].field == draft->id.field) {
            return error_set(
                error, "the results have the ID of an event, %s, so they are no totals. " DRAFT_SQL_ADVICE,
                draft->id.field->path);
        }
    }
    return true;
}

bool guess_metric_results(struct draft *draft, struct error *error)
{
    const struct event_sample *results = draft->results;
    struct sample_fit fit = {draft};
    for (size_t i = 0; i < results->columns.count; i++) {
        if (is_free(draft, &results->columns.items[i])) {
            fit_group(draft, &results->columns.items[i]);
        }
    }
    if (!check_shape(draft, error)) {
        return false;
    }
    for (size_t i = 0; i < results->columns.count; i++) {
        const struct sample_column *column = &results->columns.items[i];
        if (!is_free(draft, column) || is_key(column)) {
            continue;
        }
        if (sample_column_is_numeric(column)) {
            LIST_PUSH(fit.columns, column);
        } else {
            leave_unplaced(draft, column);
        }
    }
    if (fit.columns.count > 0) {
        fit_begin(&fit);
        search_draft(draft, &fit);
        draft->rows_are_updated = fit.rows_are_updated && !results->is_table;
        draft->repeated_rows = results->is_table ? fit.repeated_rows : 0;
        add_doubts(draft, &fit);
    }
    for (size_t i = 0; i < fit.columns.count; i++) {
        if (!fit_measure(draft, &fit, i)) {
            leave_unplaced(draft, fit.columns.items[i]);
        }
    }
    fit_free(&fit);
    return draft->measure_count > 0 ||
           error_set(error,
                     "no column of the results is a count, sum, min, max or avg of these events%s%s; give "
                     "samples of the same period, or leave the results out. " DRAFT_SQL_ADVICE,
                     draft->unplaced.length > 0 ? ": " : "", buffer_text(&draft->unplaced));
}
