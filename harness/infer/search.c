#include "infer/search.h"

#include "infer/filter_candidates.h"
#include "infer/guess_id.h"
#include "infer/window_candidates.h"

enum {
    TIME_FIELDS_MAX = 4,
    CONVINCING_ROWS = 2,
    FILTERED_WINDOWS_MAX = 32,
    STEP_WORK_MAX = 150 * 1000 * 1000 /* about a second */
};

/* Some filter or other fits a few rows by luck. So anything but the plainest draft must reproduce this share
 * of a column. */
static const double CONVINCING = 0.6;

struct search {
    struct draft *draft;
    struct sample_fit *fit;
    struct fit_score best;
    struct draft_id id;
    struct draft_window window;
    struct draft_filter filter;
    struct draft_windows windows;
    double *window_scores;
};

static void keep(struct search *search, struct fit_score score)
{
    search->best = score;
    search->id = search->draft->id;
    search->window = search->draft->window;
    search->filter = search->draft->filter;
}

static bool keep_if_convincing(struct search *search)
{
    struct fit_score score = fit_score(search->fit);
    bool is_better = score.total > search->best.total && score.best_column >= CONVINCING &&
                     score.best_column_rows >= CONVINCING_ROWS;
    if (is_better) {
        keep(search, score);
    }
    return is_better;
}

static void use_window(struct search *search, struct draft_window window)
{
    bool has_other_time = window.time != search->draft->window.time;
    search->draft->window = window;
    if (has_other_time) {
        fit_sort_events(search->fit);
    }
    fit_place_rows(search->fit);
}

/* Begins a step from the best draft so far. */
static void use_best(struct search *search)
{
    search->draft->id = search->id;
    search->draft->window = search->window;
    search->draft->filter = search->filter;
    search->fit->work = 0;
    fit_sort_events(search->fit);
    fit_place_rows(search->fit);
}

static bool goes_on(const struct search *search)
{
    return !search->best.is_perfect && search->fit->work < STEP_WORK_MAX;
}

static void list_windows(struct search *search)
{
    struct draft *draft = search->draft;
    window_candidates_add(&search->windows, draft, draft->window.time);
    size_t times = draft->options->time == NULL ? 1 : TIME_FIELDS_MAX;
    for (size_t i = 0; i < draft->events->columns.count && times < TIME_FIELDS_MAX; i++) {
        const struct sample_column *field = &draft->events->columns.items[i];
        if (field->is_time && field != draft->window.time && !sample_column_is_code(field)) {
            window_candidates_add(&search->windows, draft, field);
            times++;
        }
    }
    search->window_scores = memory_new(search->windows.count, sizeof *search->window_scores);
}

static void try_windows(struct search *search)
{
    use_best(search);
    for (size_t i = 0; i < search->windows.count && goes_on(search); i++) {
        const struct draft_window *window = &search->windows.items[i];
        use_window(search, *window);
        struct fit_score score = fit_score(search->fit);
        if (window->grid.offset_ms % DAY_MS != 0) {
            /* A zone may do as well, and then says more. */
            score.total -= 1e-9;
            score.is_perfect = false;
        }
        search->window_scores[i] = score.total;
        if (i == 0 || (score.total > search->best.total && score.best_column * 3 >= 1)) {
            keep(search, score);
        }
    }
}

/* Under a filter no window fits well, but the right one tends to fit best. */
static void try_filters(struct search *search)
{
    struct draft_filters filters = {0};
    use_best(search);
    filter_candidates_add(&filters, search->draft);
    for (size_t tried = 0; tried < LESSER(FILTERED_WINDOWS_MAX, search->windows.count) && goes_on(search);
         tried++) {
        size_t next = 0;
        for (size_t i = 0; i < search->windows.count; i++) {
            next = search->window_scores[i] > search->window_scores[next] ? i : next;
        }
        /* The likeliest is tried first, whatever its score. */
        next = tried == 0 && search->windows.items[0].grid.offset_ms == 0 ? 0 : next;
        search->window_scores[next] = -1;
        use_window(search, search->windows.items[next]);
        search->draft->filter = (struct draft_filter){0};
        size_t to_match = GREATER(fit_probe(search->fit), 1);
        for (size_t i = 0; i < filters.count && goes_on(search); i++) {
            search->draft->filter = filters.items[i];
            size_t matches = fit_probe(search->fit);
            to_match = matches >= to_match && keep_if_convincing(search) ? matches : to_match;
        }
    }
    free(filters.items);
}

static void try_id(struct search *search, struct draft_id id)
{
    search->draft->id = id;
    fit_sort_events(search->fit);
    fit_place_rows(search->fit);
    (void)keep_if_convincing(search);
}

static void try_ids(struct search *search, struct draft_id guessed)
{
    const struct draft *draft = search->draft;
    const struct event_sample *events = draft->events;
    use_best(search);
    if (events->changes == NULL && goes_on(search)) {
        try_id(search, guessed);
        try_id(search, (struct draft_id){guessed.field, DRAFT_KEEP_ALL});
    }
    for (size_t i = 0; i < events->columns.count && goes_on(search); i++) {
        const struct sample_column *field = &events->columns.items[i];
        bool may_be_id =
            field == guessed.field ||
            (draft->options->id == NULL && event_sample_is_most(field->filled, events->records) &&
             (sample_column_is_code(field) || event_sample_is_most(field->keys, field->filled)));
        if (may_be_id && events->changes == NULL && !guess_id_names_entity(field) &&
            interner_count(&field->values) * 2 > field->filled) {
            try_id(search, (struct draft_id){field, DRAFT_KEEP_FIRST});
        }
        if (may_be_id) {
            try_id(search, (struct draft_id){field, DRAFT_KEEP_LATEST});
        }
    }
}

void search_draft(struct draft *draft, struct sample_fit *fit)
{
    struct search search = {draft, fit, .id = draft->id, .window = draft->window};
    struct draft_id guessed = draft->id;
    list_windows(&search);
    try_windows(&search);
    try_ids(&search, guessed);
    try_filters(&search);
    try_ids(&search, guessed);
    use_best(&search);
    (void)fit_score(fit);
    if (guessed.keep == DRAFT_KEEP_FIRST && draft->id.keep == DRAFT_KEEP_ALL) {
        /* That is the commonest bug of all, and a contract must not adopt it. */
        draft->id = guessed;
        buffer_printf(
            &draft->doubts,
            "the results count every copy of an event with the same %s, and the contract counts one; "
            "fix the job, or remove `dedup` if that is meant\n",
            guessed.field->path);
    }
    free(search.windows.items);
    free(search.window_scores);
}
