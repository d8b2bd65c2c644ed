/* The part of repair/rebuild.h that chooses among the windows of a built-in metric. */
#include "compare/cell_view.h"
#include "compare/coverage/coverage.h"
#include "repair/rebuild.h"

enum cell_mark {
    MARKED_ACCEPTED = 1,
    MARKED_WRONG = 2,
    MARKED_UNSURE = 4 /* it is wrong, and no events account for that exactly */
};

/* Small, since there may be one for each cell. */
struct window_candidate {
    uint32_t first;  /* of its cells, in the order */
    uint32_t causes; /* among the cause_lists */
    const char *held;
    bool wanted;
    bool is_wrong;
};

/* Every window of the cell table, and what the findings say of each cell. */
struct window_candidates {
    struct rebuild *rebuild;
    const uint32_t *order;
    LIST(struct window_candidate) windows;
    LIST(struct text_list) cause_lists; /* the first is empty */
    struct interner additions;          /* the number of a list and one more cause, for each of the others */
    unsigned char *marks;
    bool allows_losses; /* no failure of the whole metric, such as too many drops, overrules an accepted loss
                         */
};

static struct window window_at(const struct window_candidates *candidates, size_t window)
{
    return cell_at(candidates->rebuild->comparison,
                   candidates->order[candidates->windows.items[window].first])
        .key.window;
}

/* Where its cells end in the order. */
static uint32_t end_of(const struct window_candidates *candidates, size_t window)
{
    return window + 1 < candidates->windows.count ? candidates->windows.items[window + 1].first
                                                  : cell_count(candidates->rebuild->comparison);
}

/* The first window that begins at this time or later; their count if there is none. */
static size_t find_from(const struct window_candidates *candidates, int64_t start_ms)
{
    size_t low = 0;
    for (size_t high = candidates->windows.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (window_at(candidates, middle).start_ms < start_ms) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void list_windows(struct window_candidates *candidates)
{
    const struct comparison *comparison = candidates->rebuild->comparison;
    int64_t last_ms = 0;
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        int64_t start_ms = cell_at(comparison, candidates->order[i]).key.window.start_ms;
        if (i == 0 || start_ms != last_ms) {
            LIST_PUSH(candidates->windows, (struct window_candidate){i});
        }
        last_ms = start_ms;
    }
}

static bool in_range(struct time_range range, int64_t start_ms)
{
    return start_ms >= range.since_ms && start_ms < range.until_ms;
}

static void want_range(struct window_candidates *candidates, struct time_range range)
{
    size_t end = find_from(candidates, range.until_ms);
    for (size_t i = find_from(candidates, range.since_ms); i < end; i++) {
        candidates->windows.items[i].wanted = true;
    }
}

static void add_cause(struct window_candidates *candidates, struct window_candidate *window,
                      const char *cause)
{
    struct text_list causes = candidates->cause_lists.items[window->causes];
    if (rebuild_has_cause(causes, cause)) {
        return;
    }
    struct buffer addition = {0};
    pack_unsigned(&addition, window->causes);
    buffer_add_text(&addition, cause);
    window->causes = interner_add(&candidates->additions, buffer_span(&addition)) + 1;
    if (window->causes == candidates->cause_lists.count) {
        rebuild_add_cause(&causes, cause, &candidates->rebuild->arena);
        LIST_PUSH(candidates->cause_lists, causes);
    }
    buffer_free(&addition);
}

static void read_finding(struct rebuild *rebuild, struct window_candidates *candidates,
                         const struct finding *finding)
{
    const struct comparison *comparison = rebuild->comparison;
    bool about_versions = strcmp(finding->check, "versions") == 0;
    if (finding->metric != comparison->metric ||
        (!about_versions && strcmp(finding->check, comparison->check) != 0)) {
        return;
    }
    size_t window = find_from(candidates, finding->cell.window.start_ms);
    bool has_window = window < candidates->windows.count &&
                      window_at(candidates, window).start_ms == finding->cell.window.start_ms;
    if (has_window) {
        add_cause(candidates, &candidates->windows.items[window], finding->cause);
    } else {
        rebuild_add_cause(&rebuild->causes, finding->cause, &rebuild->arena);
    }
    if (about_versions) {
        for (size_t i = 0; finding->severity == SEVERITY_FAIL && i < comparison->layout->rebuilt_count; i++) {
            if (comparison->layout->rebuilt[i].since_ms == finding->cell.window.start_ms) {
                want_range(candidates, comparison->layout->rebuilt[i]);
            }
        }
    } else if (!has_window || finding->cell.group.data == NULL) {
        candidates->allows_losses &= finding->severity != SEVERITY_FAIL;
    } else {
        uint32_t cell = cell_of_finding(comparison, finding);
        if (cell != INTERNER_ABSENT) {
            candidates->marks[cell] |= finding->severity == SEVERITY_ACCEPTED ? MARKED_ACCEPTED
                                       : finding->evidence < EVIDENCE_CANDIDATES
                                           ? MARKED_WRONG
                                           : MARKED_WRONG | MARKED_UNSURE;
        }
    }
}

/* The starts of the windows that the events cover. Rows from before every event show that the snapshot is
 * shorter than the table, even if its offsets begin at 0, as those of a copied topic do; then its first
 * window may be cut too. Nothing overrides this, since --complete is only the user's claim. */
static struct time_range range_with_events(const struct comparison *comparison)
{
    struct time_range range = {INT64_MAX, TIME_NONE};
    int64_t first_row_ms = INT64_MAX;
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        struct cell_view cell = cell_at(comparison, i);
        const struct decimal *figures = cell.published;
        if (cell.events > 0) {
            range.since_ms = LESSER(range.since_ms, cell.key.window.start_ms);
            range.until_ms = GREATER(range.until_ms, cell.key.window.start_ms + 1);
        } else if (figures != NULL && !comparison_is_zero(comparison->metric, figures)) {
            first_row_ms = LESSER(first_row_ms, cell.key.window.start_ms);
        }
    }
    int64_t first_ms = comparison->coverage->timeline.extent.first_ms;
    if (first_row_ms < range.since_ms && first_ms != TIME_NONE) {
        range.since_ms = first_ms + comparison->metric->lateness.allowed_ms + 1;
    }
    return range;
}

static struct rebuilt_window count_cells(const struct window_candidates *candidates, size_t index)
{
    const struct rebuild *rebuild = candidates->rebuild;
    const struct window_candidate *candidate = &candidates->windows.items[index];
    struct rebuilt_window window = {window_at(candidates, index),
                                    .causes = candidates->cause_lists.items[candidate->causes]};
    for (uint32_t i = candidate->first; i < end_of(candidates, index); i++) {
        uint32_t cell = candidates->order[i];
        struct cell_view view = cell_at(rebuild->comparison, cell);
        struct decimal figures[MEASURES_MAX];
        bool has_row = rebuild_figures(rebuild, cell, figures);
        window.rows += has_row;
        window.rows_before += view.current != NULL;
        window.wrong += view.state == CELL_WRONG &&
                        !(candidates->allows_losses && candidates->marks[cell] == MARKED_ACCEPTED);
        if (!view.is_judged && (has_row || view.current != NULL)) {
            window.held = view.state == CELL_PARTIAL ? "the snapshot may lack some of its events"
                          : view.state == CELL_OPEN  ? "some of its cells are still open"
                                                     : "it was not judged";
        } else if (window.held == NULL && ((candidates->marks[cell] & MARKED_UNSURE) != 0 ||
                                           cell_has_conflicting_rows(rebuild->comparison, cell))) {
            window.held = coverage_why_row_may_be_right(rebuild->comparison, cell);
        }
    }
    return window;
}

/* A range that the pipeline file calls rebuilt must keep one version, so it is rebuilt whole or not at all.
 * Returns whether that changed anything. */
static bool join_range(struct window_candidates *candidates, struct time_range range)
{
    bool wanted = false;
    bool held = false;
    bool changed = false;
    size_t first = find_from(candidates, range.since_ms);
    size_t end = find_from(candidates, range.until_ms);
    for (size_t i = first; i < end; i++) {
        wanted |= candidates->windows.items[i].wanted;
        held |= candidates->windows.items[i].held != NULL;
    }
    for (size_t i = first; wanted && i < end; i++) {
        struct window_candidate *window = &candidates->windows.items[i];
        if (!window->wanted || (held && window->held == NULL)) {
            window->wanted = changed = true;
            window->held =
                held && window->held == NULL ? "its `rebuilt` range cannot be rebuilt whole" : window->held;
        }
    }
    return changed;
}

static void take_window(const struct window_candidates *candidates, size_t index)
{
    struct rebuild *rebuild = candidates->rebuild;
    const struct window_candidate *candidate = &candidates->windows.items[index];
    struct rebuilt_window window = count_cells(candidates, index);
    window.held = candidate->held;
    rebuild_add_window(rebuild, &window);
    if (window.held != NULL) {
        return;
    }
    LIST_PUSH(rebuild->first_cells, candidates->order[candidate->first]);
    for (uint32_t i = candidate->first; i < end_of(candidates, index); i++) {
        LIST_PUSH(rebuild->cells, candidates->order[i]);
    }
    for (size_t i = 0; i < window.causes.count; i++) {
        rebuild_add_cause(&rebuild->causes, window.causes.items[i], &rebuild->arena);
    }
}

static void choose_windows(struct window_candidates *candidates, const struct rebuild_choice *choice)
{
    struct rebuild *rebuild = candidates->rebuild;
    const struct comparison *comparison = rebuild->comparison;
    struct time_range with_events = range_with_events(comparison);
    for (size_t i = 0; i < candidates->windows.count; i++) {
        struct window_candidate *window = &candidates->windows.items[i];
        struct rebuilt_window counted = count_cells(candidates, i);
        const char *not_whole = coverage_why_not_whole(comparison, counted.window);
        window->held = not_whole != NULL ? not_whole : counted.held;
        if (window->held == NULL && !in_range(with_events, counted.window.start_ms)) {
            window->held = "the table reaches further than the snapshot's events";
        }
        window->is_wrong = counted.wrong > 0;
        window->wanted = (window->wanted || window->is_wrong || (choice->all && window->held == NULL)) &&
                         in_range(choice->range, counted.window.start_ms);
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < comparison->layout->rebuilt_count; i++) {
            changed |= join_range(candidates, comparison->layout->rebuilt[i]);
        }
    }
    for (size_t i = 0; i < candidates->windows.count; i++) {
        const struct window_candidate *window = &candidates->windows.items[i];
        if (window->wanted) {
            take_window(candidates, i);
        }
        for (uint32_t j = window->first; !window->wanted && !window->is_wrong && j < end_of(candidates, i);
             j++) {
            rebuild->accepted += cell_at(comparison, candidates->order[j]).state == CELL_WRONG;
        }
    }
}

void rebuild_choose_windows(struct rebuild *rebuild, const struct rebuild_choice *choice,
                            const uint32_t *order)
{
    const struct analysis *analysis = rebuild->comparison->analysis;
    struct window_candidates candidates = {
        rebuild, order, .marks = memory_new(cell_count(rebuild->comparison), 1), .allows_losses = true};
    LIST_PUSH(candidates.cause_lists, (struct text_list){0});
    list_windows(&candidates);
    for (size_t i = 0; i < analysis->findings.count; i++) {
        read_finding(rebuild, &candidates, &analysis->findings.items[i]);
    }
    choose_windows(&candidates, choice);
    free(candidates.windows.items);
    free(candidates.cause_lists.items);
    interner_free(&candidates.additions);
    free(candidates.marks);
}
