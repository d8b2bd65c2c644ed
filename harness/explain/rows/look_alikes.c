/* Changes that give the published rows are not yet the true ones: a count cannot tell two events of a key
 * apart. So the events that are most like them are tried in their place. */
#include "base/random.h"
#include "explain/rows/what_if.h"

enum {
    /* A shorter run is no evidence in itself. */
    RUN_LEAST = 5,
    SWAPS_MAX = 8,
    NEAR_PLACES = 8,
    WINDOWS_MAX = 3,
    CANDIDATES_MAX = 10000
};

struct alike_search {
    struct what_if *search;
    struct event_changes *others;
    bool is_unsure; /* one could not be tried */
};

/* Tries the accepted changes with some events in place of others. */
static void try_swap(struct alike_search *alike, const struct event_changes *out,
                     const struct event_changes *in)
{
    struct what_if *search = alike->search;
    struct event_changes changes = {0};
    for (size_t i = 0; i < search->accepted.count; i++) {
        if (event_changes_sign(out, search->accepted.items[i].ordinal) == 0) {
            LIST_PUSH(changes, search->accepted.items[i]);
        }
    }
    for (size_t i = 0; i < in->count; i++) {
        if (event_changes_sign(&search->accepted, in->items[i].ordinal) == 0 ||
            event_changes_sign(out, in->items[i].ordinal) != 0) {
            LIST_PUSH(changes, in->items[i]);
        }
    }
    LIST_SORT(changes, memory_order_int64);
    alike->is_unsure |= search->questions_left <= 0;
    bool fits = what_if_try(search, &changes).distance == 0;
    for (size_t i = 0; fits && i < in->count; i++) {
        if (event_changes_sign(&search->accepted, in->items[i].ordinal) == 0) {
            LIST_PUSH(*alike->others, in->items[i]);
        }
    }
    free(changes.items);
}

/* How many fields, but for the ID and the time, two events of one input share. */
static size_t count_equal_fields(const struct what_if *search, int64_t a, int64_t b)
{
    const struct input *input =
        &search->rows->arrivals->contract->inputs[search->rows->arrivals->items[a].input];
    size_t equal = 0;
    for (size_t i = 0; i < input->field_count; i++) {
        /* Numbers are what is added up, so they weigh most. */
        size_t weight = field_is_numeric(&input->fields[i]) ? FIELDS_MAX : 1;
        equal += (int)i != input->id && (int)i != input->time &&
                         event_links_values(search->links, a)[i] == event_links_values(search->links, b)[i]
                     ? weight
                     : 0;
    }
    return equal;
}

static bool may_stand_in(const struct what_if *search, int64_t ordinal, int64_t other)
{
    const struct arrived_event *a = &search->rows->arrivals->items[ordinal];
    const struct arrived_event *b = &search->rows->arrivals->items[other];
    return b->time_ms != TIME_NONE && a->input == b->input && a->counts == b->counts &&
           a->class == b->class && search->links->signatures[ordinal] == search->links->signatures[other] &&
           event_changes_sign(&search->accepted, other) == 0;
}

static void swap_one(struct alike_search *alike, struct event_change change, int64_t other)
{
    if (other >= 0) {
        try_swap(alike, &(struct event_changes){&change, 1},
                 &(struct event_changes){&(struct event_change){other, change.sign}, 1});
    }
}

/* With the nearest event of its signature on each side, with the one that is nearest in time, and with the
 * one that shares most of its values. */
static void swap_with_likest(struct alike_search *alike, struct event_change change)
{
    const struct what_if *search = alike->search;
    const struct arrived_event *arrivals = search->rows->arrivals->items;
    int64_t count = search->rows->arrivals->count;
    int64_t nearest[2] = {-1, -1};
    int64_t likest = -1;
    int64_t nearest_in_time = -1;
    int64_t least_ms = INT64_MAX;
    size_t most = 0;
    for (int64_t step = 2; step < 2 * count; step++) {
        int64_t other = change.ordinal + (step % 2 == 0 ? step / 2 : -(step / 2));
        if (other < 0 || other >= count || !may_stand_in(search, change.ordinal, other)) {
            continue;
        }
        size_t equal = count_equal_fields(search, change.ordinal, other);
        nearest[step % 2] = nearest[step % 2] < 0 ? other : nearest[step % 2];
        likest = equal > most ? other : likest;
        most = GREATER(most, equal);
        int64_t apart_ms = llabs(arrivals[other].time_ms - arrivals[change.ordinal].time_ms);
        nearest_in_time = apart_ms < least_ms ? other : nearest_in_time;
        least_ms = LESSER(least_ms, apart_ms);
    }
    swap_one(alike, change, nearest[0]);
    swap_one(alike, change, nearest[1]);
    swap_one(alike, change, likest);
    if (nearest_in_time != nearest[0] && nearest_in_time != nearest[1]) {
        swap_one(alike, change, nearest_in_time);
    }
}

/* A run that is moved a little keeps its rows, if the events that it gains are like those that it loses. */
static void swap_edges(struct alike_search *alike, const struct event_lane *lane, size_t first, size_t end,
                       const struct event_changes *run)
{
    for (size_t i = 0; i < 2 * (size_t)NEAR_PLACES; i++) {
        size_t place = i % 2 == 0 ? end + i / 2 : first - 1 - i / 2;
        for (size_t j = 0; place < lane->ordinals.count && j < 2; j++) {
            struct event_change member = run->items[i % 2 == 0 ? j : run->count - 1 - j];
            if (i / 2 < 2 + 2 * j &&
                may_stand_in(alike->search, member.ordinal, lane->ordinals.items[place])) {
                swap_one(alike, member, lane->ordinals.items[place]);
            }
        }
    }
}

/* Runs of the same length elsewhere, whose events have the same signatures. */
static void swap_windows(struct alike_search *alike, const struct event_lane *own, size_t first, size_t end,
                         const struct event_changes *run)
{
    struct what_if *search = alike->search;
    const uint64_t *signatures = search->links->signatures;
    struct event_changes other = {0};
    size_t length = end - first;
    uint64_t wanted = 0;
    size_t tried = 0;
    for (size_t i = first; i < end; i++) {
        wanted += signatures[own->ordinals.items[i]];
    }
    for (const struct event_lane *lane = search->lanes.items;
         lane < search->lanes.items + search->lanes.count; lane++) {
        uint64_t sum = 0;
        for (size_t i = 0; lane->input == own->input && lane->partition != PARTITION_NONE &&
                           i < lane->ordinals.count && tried < WINDOWS_MAX;
             i++) {
            sum += signatures[lane->ordinals.items[i]] -
                   (i >= length ? signatures[lane->ordinals.items[i - length]] : 0);
            if (i + 1 < length || sum != wanted || (lane == own && i + 1 == end)) {
                continue;
            }
            other.count = 0;
            for (size_t j = i + 1 - length; j <= i; j++) {
                LIST_PUSH(other, (struct event_change){lane->ordinals.items[j], run->items[0].sign});
            }
            try_swap(alike, run, &other);
            tried++;
        }
    }
    free(other.items);
}

/* Marks the members of runs, and tries others in their place. */
static void check_runs(struct alike_search *alike, const struct event_lane *lane, bool *is_in_run)
{
    const struct what_if *search = alike->search;
    struct event_changes run = {0};
    size_t first = 0;
    size_t end = 0;
    for (size_t i = 0; i <= lane->ordinals.count; i++) {
        int64_t ordinal = i < lane->ordinals.count ? lane->ordinals.items[i] : -1;
        int sign = event_changes_sign(&search->accepted, ordinal);
        if (sign != 0) {
            first = run.count == 0 ? i : first;
            end = i + 1;
            LIST_PUSH(run, (struct event_change){ordinal, sign});
        } else if (ordinal < 0 || search->has_no_effect[ordinal] == 0) {
            if (run.count >= RUN_LEAST && !is_in_run[run.items[0].ordinal]) {
                swap_edges(alike, lane, first, end, &run);
                swap_windows(alike, lane, first, end, &run);
            }
            for (size_t j = 0; run.count >= RUN_LEAST && j < run.count; j++) {
                is_in_run[run.items[j].ordinal] = true;
            }
            run.count = 0;
        }
    }
    free(run.items);
}

static uint64_t likeness_of(const struct what_if *search, int64_t ordinal, bool by_numbers)
{
    const struct arrived_event *arrival = &search->rows->arrivals->items[ordinal];
    const struct input *input = &search->rows->arrivals->contract->inputs[arrival->input];
    uint64_t likeness = random_mix(search->links->signatures[ordinal]) +
                        ((uint64_t)arrival->input << 16 | (uint64_t)arrival->class << 8 |
                         (uint64_t)arrival->counts << 1 | by_numbers);
    for (size_t i = 0; by_numbers && i < input->field_count; i++) {
        if ((int)i != input->id && (int)i != input->time && field_is_numeric(&input->fields[i])) {
            likeness = random_mix(likeness) + event_links_values(search->links, ordinal)[i];
        }
    }
    return likeness;
}

/* Only a few could be tried, and the true event may be any that is as like the accepted ones as those are. */
static void add_untried(const struct what_if *search, struct event_changes *others)
{
    struct interner accepted = {0};
    for (size_t i = 0; i < 2 * search->accepted.count; i++) {
        uint64_t likeness = likeness_of(search, search->accepted.items[i / 2].ordinal, i % 2 == 0);
        (void)interner_add(&accepted, INTERNER_KEY(likeness));
    }
    bool by_numbers = true;
    for (size_t i = 0; i < others->count; i++) {
        uint64_t likeness = likeness_of(search, others->items[i].ordinal, true);
        by_numbers &= interner_find(&accepted, INTERNER_KEY(likeness)) != INTERNER_ABSENT;
    }
    for (int64_t i = 0;
         others->count > 0 && others->count < CANDIDATES_MAX && i < search->rows->arrivals->count; i++) {
        uint64_t likeness = likeness_of(search, i, by_numbers);
        if (search->suspicions[i] >= SUSPICION_SUSPECT && event_changes_sign(&search->accepted, i) == 0 &&
            interner_find(&accepted, INTERNER_KEY(likeness)) != INTERNER_ABSENT) {
            int sign = others->items[0].sign;
            LIST_PUSH(*others, (struct event_change){i, sign});
        }
    }
    interner_free(&accepted);
}

bool find_look_alikes(struct what_if *search, struct event_changes *others)
{
    const struct arrivals *arrivals = search->rows->arrivals;
    struct alike_search alike = {search, others};
    bool *is_in_run = memory_new((size_t)arrivals->count, sizeof *is_in_run);
    for (size_t i = 0; i < search->lanes.count; i++) {
        if (!search->links->inputs[search->lanes.items[i].input].is_by_id) {
            check_runs(&alike, &search->lanes.items[i], is_in_run);
        }
    }
    for (size_t i = 0; i < search->rivals.count; i++) {
        LIST_PUSH(*others, search->rivals.items[i]);
    }
    size_t swaps = 0;
    for (size_t i = 0; i < search->accepted.count && swaps < SWAPS_MAX && others->count == 0; i++) {
        struct event_change change = search->accepted.items[i];
        if (!is_in_run[change.ordinal] &&
            !search->links->inputs[arrivals->items[change.ordinal].input].is_by_id) {
            swap_with_likest(&alike, change);
            swaps++;
        }
    }
    if (swaps > 0) {
        add_untried(search, others);
    }
    free(is_in_run);
    return others->count > 0 || alike.is_unsure;
}
