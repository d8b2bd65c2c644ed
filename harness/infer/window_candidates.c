#include "infer/window_candidates.h"

/* One for each common set of offsets and rules. Of two that fit alike, the first is taken. */
static const char ZONES[] =
    "Europe/Berlin America/New_York America/Los_Angeles America/Chicago Europe/London Asia/Kolkata "
    "Asia/Shanghai Asia/Tokyo America/Sao_Paulo Australia/Sydney America/Denver Europe/Athens Europe/Moscow "
    "Asia/Dubai Asia/Karachi Asia/Dhaka Asia/Bangkok Pacific/Auckland America/Mexico_City America/Bogota "
    "America/Phoenix America/Halifax America/Santiago America/Caracas America/Anchorage Pacific/Honolulu "
    "Africa/Lagos Africa/Johannesburg Africa/Cairo Asia/Jerusalem Asia/Tehran Asia/Kathmandu Asia/Yangon "
    "Australia/Brisbane Australia/Adelaide Australia/Darwin America/St_Johns";

static const int64_t COMMON_SIZES_MS[] = {HOUR_MS,        DAY_MS,         MINUTE_MS,      5 * MINUTE_MS,
                                          10 * MINUTE_MS, 15 * MINUTE_MS, 30 * MINUTE_MS, 30 * SECOND_MS,
                                          10 * SECOND_MS, SECOND_MS};
static const int HOPS_PER_WINDOW[] = {2, 3, 4, 5, 6, 7, 10, 12, 15, 24, 30, 60};

static const char STARTS[] = "start begin from";
static const char ENDS[] = "end until to";

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? llabs(a) : common_divisor(b, a % b);
}

/* The results' bounds, on the clocks of the window's zone. */
struct spacing {
    int64_t first_ms, step_ms; /* the step is 0 if there is one bound */
    int64_t length_ms;         /* from a row's bound to another of its times; 0 if it has none */
    bool are_midnights, are_months;
    int64_t first_month, step_months;
};

static int64_t local_time(const struct draft_window *window, const struct sample_column *column,
                          size_t record)
{
    int64_t time_ms = sample_column_bound(column, record);
    return time_ms == TIME_NONE || window->bound_zone != NULL
               ? time_ms
               : time_ms + zone_period_at(window->grid.zone, time_ms).offset_ms;
}

static struct spacing measure_spacing(const struct event_sample *results, const struct draft_window *window)
{
    struct spacing spacing = {TIME_NONE, .are_midnights = true, .are_months = true};
    for (size_t i = 0; i < results->rows.count; i++) {
        int64_t time_ms = local_time(window, window->bound, i);
        if (time_ms == TIME_NONE || results->rows.items[i].is_removal) {
            continue;
        }
        struct civil civil = calendar_split(time_ms);
        int64_t month = (civil.year - 1970) * 12 + civil.month - 1;
        for (size_t j = 0; spacing.first_ms == TIME_NONE && j < results->columns.count; j++) {
            int64_t other_ms = local_time(window, &results->columns.items[j], i);
            int64_t length_ms =
                other_ms == TIME_NONE ? 0 : (other_ms - time_ms) * (window->bound_is_end ? -1 : 1);
            if (length_ms > 0 &&
                (spacing.length_ms == 0 || sample_column_says(&results->columns.items[j], ENDS))) {
                spacing.length_ms = length_ms;
            }
        }
        if (spacing.first_ms == TIME_NONE) {
            spacing.first_ms = time_ms;
            spacing.first_month = month;
        }
        spacing.step_ms = common_divisor(spacing.step_ms, time_ms - spacing.first_ms);
        spacing.step_months = common_divisor(spacing.step_months, month - spacing.first_month);
        spacing.are_midnights &= time_ms % DAY_MS == 0;
        spacing.are_months &= spacing.are_midnights && civil.day == 1;
    }
    return spacing;
}

struct size_listing {
    struct draft_windows *candidates;
    const struct draft *draft;
    struct draft_window window;
    struct spacing spacing;
    bool wants_days; /* a zone would make no difference to shorter windows */
};

static void add_size(const struct size_listing *listing, int64_t size_ms)
{
    struct draft_window window = listing->window;
    int64_t step_ms = listing->spacing.step_ms;
    int64_t every_ms = common_divisor(size_ms, step_ms);
    if (size_ms <= 0 || size_ms / every_ms > WINDOWS_PER_EVENT_MAX ||
        (listing->wants_days && every_ms % DAY_MS != 0)) {
        return;
    }
    window.grid.size_ms = size_ms;
    window.grid.every_ms = every_ms;
    window.grid.offset_ms = listing->spacing.first_ms - calendar_floor(listing->spacing.first_ms, every_ms);
    LIST_PUSH(*listing->candidates, window);
}

static void add_months(const struct size_listing *listing, int64_t months)
{
    const struct spacing *spacing = &listing->spacing;
    struct draft_window window = listing->window;
    if (spacing->are_months && spacing->step_months % months == 0) {
        window.grid.size_months = window.grid.every_months = (int)months;
        window.grid.size_ms = window.grid.every_ms = months * MONTH_MS_MAX;
        window.grid.offset_months =
            (int)(spacing->first_month - calendar_floor(spacing->first_month, months));
        LIST_PUSH(*listing->candidates, window);
    }
}

/* The first round has the sizes that the rows show. The second has those of rows with gaps between them, and
 * of hopping windows. */
static void add_sizes(const struct size_listing *listing, bool is_first_round)
{
    const struct spacing *spacing = &listing->spacing;
    int64_t given_ms = listing->draft->options->window_ms;
    if (given_ms > 0) {
        add_size(listing, is_first_round ? given_ms : 0);
    } else if (is_first_round) {
        if (spacing->step_months > 0) {
            add_months(listing, spacing->step_months);
        }
        add_size(listing, spacing->length_ms % SECOND_MS == 0 ? spacing->length_ms : 0);
        add_size(listing, spacing->step_ms != spacing->length_ms ? spacing->step_ms : 0);
    } else {
        for (size_t i = 0; i < COUNT_OF(COMMON_SIZES_MS); i++) {
            int64_t size_ms = COMMON_SIZES_MS[i];
            add_size(listing, spacing->step_ms % size_ms == 0 && spacing->step_ms != size_ms ? size_ms : 0);
        }
        add_months(listing, 1);
        add_months(listing, 3);
        add_months(listing, 12);
        for (size_t i = 0; i < COUNT_OF(HOPS_PER_WINDOW) && !spacing->are_months; i++) {
            add_size(listing, spacing->step_ms * HOPS_PER_WINDOW[i]);
        }
    }
}

static void add_in_zone(struct size_listing listing, const struct zone *zone, bool is_first_round)
{
    struct draft_window *window = &listing.window;
    bool is_local = window->bound->is_local_time;
    if (zone != NULL && is_local && window->time->is_local_time) {
        return;
    }
    window->grid.zone = zone;
    window->bound_zone = is_local ? zone : NULL;
    window->time_zone = window->time->is_local_time ? zone : NULL;
    listing.spacing = measure_spacing(listing.draft->results, window);
    listing.wants_days = zone != NULL && window->bound_zone == NULL && window->time_zone == NULL;
    if (window->time_zone != NULL && !listing.spacing.are_midnights) {
        window->grid.zone = NULL;
        listing.spacing = measure_spacing(listing.draft->results, window);
    }
    /* Every zone with every size would be too many. */
    bool is_worth_trying = listing.wants_days
                               ? listing.spacing.are_midnights
                               : zone == NULL || is_first_round || listing.spacing.step_ms == 0;
    if (listing.spacing.first_ms != TIME_NONE && is_worth_trying) {
        add_sizes(&listing, is_first_round);
    }
}

/* A name that says which bound it is is believed, or rows that are a window late would seem right. */
static void add_bounds(struct size_listing listing, const struct zone *zone, bool is_first_round)
{
    const struct event_sample *results = listing.draft->results;
    bool names_start = false;
    for (size_t i = 0; i < results->columns.count; i++) {
        names_start |=
            results->columns.items[i].is_time && sample_column_says(&results->columns.items[i], STARTS);
    }
    for (size_t i = 0; i < 2 * results->columns.count; i++) {
        const struct sample_column *bound = &results->columns.items[i / 2];
        listing.window.bound = bound;
        listing.window.bound_is_end = i % 2 == 1;
        bool is_allowed = names_start ? i % 2 == 0 && sample_column_says(bound, STARTS)
                                      : i % 2 == 1 || !sample_column_says(bound, ENDS);
        if (bound->is_time && is_allowed && !sample_column_is_bookkeeping(bound)) {
            add_in_zone(listing, zone, is_first_round);
        }
    }
}

void window_candidates_add(struct draft_windows *candidates, struct draft *draft,
                           const struct sample_column *time)
{
    LIST(const struct zone *) zones = {0};
    LIST_PUSH(zones, NULL);
    for (struct span rest = span_of(ZONES); rest.data != NULL;) {
        const char *name = arena_text(&draft->arena, span_split(&rest, ' '));
        struct buffer tzif = {0};
        struct error not_installed;
        if (zone_read_system(&tzif, name, &not_installed)) {
            LIST_PUSH(zones, zone_parse(&draft->arena, name, buffer_span(&tzif)));
        }
        buffer_free(&tzif);
    }
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < zones.count; i++) {
            add_bounds((struct size_listing){candidates, draft, {time}}, zones.items[i], round == 0);
        }
    }
    bool has_windows = draft->options->window_ms > 0;
    for (size_t i = 0; i < draft->results->columns.count; i++) {
        const struct sample_column *column = &draft->results->columns.items[i];
        has_windows |= column->is_time && sample_column_says(column, "window start end hour day month");
    }
    if (!has_windows) {
        LIST_PUSH(*candidates, (struct draft_window){time});
    }
    free(zones.items);
}
