#include "infer/draft.h"

#include <ctype.h>

#include "base/text.h"
#include "infer/guess_id.h"
#include "infer/guess_metric.h"

enum {
    GROUP_VALUES_MAX = 1000,
    KEY_VALUES_MIN = 8
};

static bool find_named(const struct event_sample *sample, const char *flag, const char *path,
                       const struct sample_column **out, struct error *error)
{
    struct nearest nearest = {.word = path};
    for (size_t i = 0; i < sample->columns.count; i++) {
        nearest_offer(&nearest, sample->columns.items[i].path);
    }
    *out = event_sample_find(sample, path);
    return *out != NULL || error_set(error, "%s: the events have no field '%s'; the nearest is '%s'", flag,
                                     path, nearest.best);
}

/* A score of 0 rules a field out. Of equal scores the earlier field wins. */
static const struct sample_column *find_best(const struct draft *draft,
                                             int (*score)(const struct draft *, const struct sample_column *))
{
    const struct sample_column *best = NULL;
    int best_score = 0;
    for (size_t i = 0; i < draft->events->columns.count; i++) {
        const struct sample_column *field = &draft->events->columns.items[i];
        int own = field->filled * 2 > draft->events->records ? score(draft, field) : 0;
        best = own > best_score ? field : best;
        best_score = GREATER(best_score, own);
    }
    return best;
}

static int score_time(const struct draft *draft, const struct sample_column *field)
{
    if (!field->is_time || sample_column_is_code(field)) {
        return 0;
    }
    return 4 + 8 * event_sample_is_most(field->filled, draft->events->records) +
           2 * sample_column_says(field, "event occurred happened") +
           sample_column_says(field, "time timestamp ts at") + !timestamp_is_number(&field->format) -
           3 * sample_column_says(field,
                                  "ingested ingest received processed updated loaded sent expires birth");
}

static int score_group(const struct draft *draft, const struct sample_column *field)
{
    size_t distinct = interner_count(&field->values);
    bool code = field->type == FIELD_STRING || (field->type == FIELD_INTEGER && sample_column_is_code(field));
    if (!code || field == draft->id.field || field->is_time || distinct > GROUP_VALUES_MAX ||
        (distinct * 2 > field->filled && field->filled >= KEY_VALUES_MIN)) {
        return 0;
    }
    return 1 + 4 * (distinct > 1) + 2 * event_sample_is_most(field->keys, field->filled) +
           !sample_column_says(field, "type kind status currency version");
}

bool draft_is_amount(const struct draft *draft, const struct sample_column *field)
{
    bool groups = false;
    for (size_t i = 0; i < draft->group_count; i++) {
        groups |= draft->groups[i].field == field;
    }
    return sample_column_is_numeric(field) && !groups && field != draft->id.field &&
           field != draft->window.time && !sample_column_is_code(field) && strchr(field->path, '`') == NULL;
}

static int score_amount(const struct draft *draft, const struct sample_column *field)
{
    if (!draft_is_amount(draft, field) || field->is_time ||
        sample_column_says(field, "version revision lat lon lng latitude longitude code status year")) {
        return 0;
    }
    return 1 + (field->type == FIELD_DECIMAL) +
           2 * sample_column_says(field, "amount total price revenue value cost quantity bytes cents");
}

static int score_key(const struct draft *draft, const struct sample_column *field)
{
    bool spreads = draft->group_count > 0 && field == draft->groups[0].field &&
                   interner_count(&field->values) >= KEY_VALUES_MIN;
    return field == draft->window.time
               ? 0
               : 2 * event_sample_is_most(field->keys, draft->events->records) + spreads;
}

void draft_add_measure(struct draft *draft, const char *name, struct draft_measure measure)
{
    if (draft->measure_count == MEASURES_MAX) {
        return;
    }
    char *safe = arena_copy(&draft->arena, name, strlen(name) + 1, 1);
    for (char *at = safe; *at != '\0'; at++) {
        *at = (char)(isalnum((unsigned char)*at) ? *at : '_');
    }
    measure.name = safe;
    for (size_t i = 0; i < draft->measure_count; i++) {
        if (strcasecmp(draft->measures[i].name, safe) == 0) {
            measure.name = arena_printf(&draft->arena, "%s_%zu", safe, draft->measure_count + 1);
        }
    }
    measure.column =
        measure.column != NULL && strcmp(measure.column, measure.name) != 0 ? measure.column : NULL;
    draft->measures[draft->measure_count++] = measure;
}

static bool choose_identity(struct draft *draft, struct error *error)
{
    const struct draft_options *options = draft->options;
    draft->window.time = find_best(draft, score_time);
    if (options->time != NULL &&
        !find_named(draft->events, "--time", options->time, &draft->window.time, error)) {
        return false;
    }
    if (draft->window.time == NULL) {
        return error_set(
            error,
            "no field of the events holds a time in a format that can be guessed; name it with --time");
    }
    if (!draft->window.time->is_time) {
        return error_set(error,
                         "--time: the format of %s, such as '%.*s', cannot be guessed; write the contract's "
                         "events.time by hand, with a pattern",
                         draft->window.time->path, SPAN_SHORT(interner_key(&draft->window.time->values, 0)));
    }
    const struct sample_column *id = NULL;
    if (options->id != NULL && !find_named(draft->events, "--id", options->id, &id, error)) {
        return false;
    }
    draft->id = guess_id(draft, id);
    return draft->id.field != NULL || draft->events->changes == NULL ||
           error_set(error, "the events are a change stream; name its primary key with --id");
}

static bool take_given_groups(struct draft *draft, struct error *error)
{
    const struct text_list *paths = &draft->options->group_by;
    if (paths->count > DRAFT_GROUPS_MAX) {
        return error_set(error, "--group-by may be given %d times; add the others to the contract",
                         DRAFT_GROUPS_MAX);
    }
    for (; draft->group_count < paths->count; draft->group_count++) {
        if (!find_named(draft->events, "--group-by", paths->items[draft->group_count],
                        &draft->groups[draft->group_count].field, error)) {
            return false;
        }
    }
    return true;
}

static void guess_metric(struct draft *draft)
{
    if (draft->group_count == 0) {
        draft->groups[0].field = find_best(draft, score_group);
        draft->group_count = draft->groups[0].field != NULL;
    }
    const struct sample_column *amount = find_best(draft, score_amount);
    draft_add_measure(draft, "events", (struct draft_measure){.kind = MEASURE_COUNT});
    if (amount != NULL) {
        draft_add_measure(draft, amount->leaf, (struct draft_measure){.kind = MEASURE_SUM, .field = amount});
    }
}

bool draft_guess(struct draft *draft, struct error *error)
{
    int64_t size_ms = draft->options->window_ms > 0 ? draft->options->window_ms : HOUR_MS;
    draft->window.grid = (struct grid){size_ms, size_ms};
    if (!choose_identity(draft, error) || !take_given_groups(draft, error)) {
        return false;
    }
    if (draft->results == NULL) {
        guess_metric(draft);
    } else if (!guess_metric_results(draft, error)) {
        return false;
    }
    guess_id_add_doubts(draft);
    draft->key = find_best(draft, score_key);
    return true;
}

void draft_free(struct draft *draft)
{
    buffer_free(&draft->unplaced);
    buffer_free(&draft->doubts);
    arena_free(&draft->arena);
}
