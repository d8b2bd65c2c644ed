/* Runs of offsets that were lost or taken twice. Where to look comes from, in turn:
 *
 *     sums          a run whose values add up to what the wrong rows lack, or have too much
 *     checkpoints   the offsets that a drill saw committed
 *     stretches     of events that all go into wrong rows
 *
 * and the edges of the best run are then moved until the answer gets no nearer. */
#include <math.h>

#include "base/random.h"
#include "explain/rows/what_if.h"
#include "wire/json/scan.h"

enum {
    SUM_RUNS_MAX = 24,
    STRETCHES_MAX = 3,
    HALVED_ABOVE = 48,
    CHECKPOINTS_MAX = 4
};

/* Places in a lane; `end` is past the last. */
struct offset_run {
    int64_t score; /* the least first */
    const struct event_lane *lane;
    size_t first, end;
    int sign;
};

struct offset_runs {
    struct offset_run *items;
    size_t count, capacity;
};

static struct trial try_runs(struct what_if *search, const struct offset_run *runs, size_t count,
                             struct proposal *best)
{
    struct event_changes changes = {0};
    for (const struct offset_run *run = runs; run < runs + count; run++) {
        for (size_t i = run->first; i < run->end; i++) {
            LIST_PUSH(changes, (struct event_change){run->lane->ordinals.items[i], run->sign});
        }
    }
    struct trial trial = what_if_try_more(search, &changes);
    proposal_offer(best, &changes, trial.distance);
    free(changes.items);
    return trial;
}

static enum suspicion suspicion_at(const struct what_if *search, const struct event_lane *lane, size_t place)
{
    int64_t ordinal = lane->ordinals.items[place];
    return event_changes_sign(&search->accepted, ordinal) != 0 ? SUSPICION_CLEAR
                                                               : search->suspicions[ordinal];
}

static double move_edge(struct what_if *search, struct offset_run *runs, size_t count, size_t *edge,
                        struct offset_run *run, size_t step, double distance, struct proposal *best)
{
    for (int direction = -1; direction <= 1; direction += 2) {
        for (size_t before = *edge; distance > 0; before = *edge) {
            *edge = direction < 0 ? before - LESSER(step, before)
                                  : LESSER(before + step, run->lane->ordinals.count);
            double moved = *edge != before && run->first <= run->end
                               ? try_runs(search, runs, count, best).distance
                               : INFINITY;
            if (moved >= distance) {
                *edge = before;
                break;
            }
            distance = moved;
        }
    }
    return distance;
}

static void move_edges(struct what_if *search, struct offset_run *runs, size_t count, struct proposal *best)
{
    double distance = try_runs(search, runs, count, best).distance;
    for (double before = INFINITY; distance > 0 && distance < before;) {
        before = distance;
        for (struct offset_run *run = runs; run < runs + count; run++) {
            /* An event that changes no row hides the next from a step of one. */
            for (size_t step = GREATER((run->end - run->first) / 4, 3); step > 0;
                 step = step > 3 ? GREATER(step / 2, 3) : step - 1) {
                distance = move_edge(search, runs, count, &run->first, run, step, distance, best);
                distance = move_edge(search, runs, count, &run->end, run, step, distance, best);
            }
        }
    }
}

/* For each column, and last for the rows' number: published less expected, each row weighed by its signature.
 */
static void add_up_gaps(const struct what_if *search, const struct event_lane *lane, uint64_t *gaps)
{
    const struct columns *columns = &search->rows->truth->columns;
    size_t count = columns->metric.group_by.count + columns->query.value_count;
    const struct row_table *tables[] = {&search->rows->published, what_if_answer(search)};
    struct interner in_lane = {0};
    uint64_t values[FIELDS_MAX + 1];
    for (size_t i = 0; i < lane->ordinals.count; i++) {
        if (suspicion_at(search, lane, i) >= SUSPICION_SUSPECT) {
            (void)interner_add(&in_lane, INTERNER_KEY(search->links->signatures[lane->ordinals.items[i]]));
        }
    }
    memset(gaps, 0, (count + 1) * sizeof *gaps);
    for (size_t i = 0; i < search->wrong_keys.count * COUNT_OF(tables); i++) {
        const struct row_table *table = tables[i % 2];
        uint32_t key = search->wrong_keys.items[i / 2];
        for (const struct table_row *row = row_table_first(table, key); row != NULL;
             row = row_table_next(table, row)) {
            event_links_read_row(search->links, key, row, values);
            values[count] = event_links_fingerprint(span_of("1"));
            uint64_t signature = event_links_row_signature(search->links, lane->input, values);
            uint64_t weight = interner_find(&in_lane, INTERNER_KEY(signature)) == INTERNER_ABSENT
                                  ? 0
                                  : signature * row->copies;
            for (size_t column = 0; column <= count; column++) {
                gaps[column] += (i % 2 == 0 ? weight : 0 - weight) * values[column];
            }
        }
    }
    interner_free(&in_lane);
}

/* `field` is FIELD_NONE to count the events. A run that several columns point to is added once for each. */
static void find_runs_by_sum(const struct what_if *search, const struct event_lane *lane, int field,
                             const uint64_t *gaps, size_t gap_count, struct offset_runs *runs)
{
    struct interner sums = {0};
    LIST(size_t) places = {0};
    uint64_t one = event_links_fingerprint(span_of("1"));
    uint64_t sum = 0;
    size_t limit = runs->count + 64 * (size_t)SUM_RUNS_MAX;
    for (size_t i = 0; i < lane->ordinals.count && runs->count < limit; i++) {
        int64_t ordinal = lane->ordinals.items[i];
        enum suspicion suspicion = suspicion_at(search, lane, i);
        if (suspicion < SUSPICION_SUSPECT) {
            sum += suspicion == SUSPICION_CLEAR ? random_mix(i) : 0;
            continue;
        }
        uint32_t number = interner_add(&sums, INTERNER_KEY(sum));
        if (number == places.count) {
            LIST_PUSH(places, i);
        }
        sum += search->links->signatures[ordinal] *
               (field == FIELD_NONE ? one : event_links_values(search->links, ordinal)[field]);
        for (size_t j = 0; j < 2 * gap_count; j++) {
            uint64_t start = j % 2 == 0 ? sum - gaps[j / 2] : sum + gaps[j / 2];
            number = gaps[j / 2] != 0 ? interner_find(&sums, INTERNER_KEY(start)) : INTERNER_ABSENT;
            if (number != INTERNER_ABSENT && number < places.count) {
                LIST_PUSH(*runs, (struct offset_run){field == FIELD_NONE, lane, places.items[number], i + 1,
                                                     j % 2 == 0 ? 1 : -1});
            }
        }
    }
    interner_free(&sums);
    free(places.items);
}

static int by_score_and_place(const void *left, const void *right)
{
    const struct offset_run *a = left;
    const struct offset_run *b = right;
    int order = a->score != b->score ? ORDER(a->score, b->score) : ORDER(a->lane, b->lane);
    order = order != 0 ? order : ORDER(a->first, b->first);
    return order != 0 ? order : a->end != b->end ? ORDER(a->end, b->end) : ORDER(a->sign, b->sign);
}

static void propose_by_sums(struct what_if *search, struct proposal *best)
{
    const struct columns *columns = &search->rows->truth->columns;
    size_t count = columns->metric.group_by.count + columns->query.value_count;
    struct offset_runs runs = {0};
    uint64_t gaps[FIELDS_MAX + 1];
    for (const struct event_lane *lane = search->lanes.items;
         lane < search->lanes.items + search->lanes.count; lane++) {
        const struct input *input = &search->rows->arrivals->contract->inputs[lane->input];
        add_up_gaps(search, lane, gaps);
        for (size_t i = 0; i < count; i++) {
            gaps[i] = field_is_numeric(&columns->input.fields[i]) ? gaps[i] : 0;
        }
        for (int field = FIELD_NONE; field < (int)input->field_count; field++) {
            if (field == FIELD_NONE || field_is_numeric(&input->fields[field])) {
                find_runs_by_sum(search, lane, field, gaps, count + 1, &runs);
            }
        }
    }
    LIST_SORT(runs, by_score_and_place);
    for (size_t i = 0; i < runs.count && i < SUM_RUNS_MAX && best->distance > 0; i++) {
        (void)try_runs(search, &runs.items[i], 1, best);
    }
    free(runs.items);
}

static size_t place_of_offset(const struct what_if *search, const struct event_lane *lane,
                              const struct checkpoint_fact *checkpoint, struct arena *arena)
{
    const char *name = arena_printf(
        arena, "%s%d", search->rows->arrivals->contract->inputs[lane->input].prefix, lane->partition);
    struct value offsets = {0};
    int64_t offset = 0;
    if (json_parse(span_of(checkpoint->offsets), 0, &offsets, arena) != NULL ||
        !span_to_integer(json_member(&offsets, name, arena).text, &offset)) {
        offset = 0;
    }
    size_t place = 0;
    while (place < lane->ordinals.count && search->links->offsets[lane->ordinals.items[place]] < offset) {
        place++;
    }
    return place;
}

/* After a crash, a pipeline takes again what it had read since its last commit, or skips what it had not
 * finished. So on every partition at once, the run has an edge at a checkpoint. */
static void propose_by_checkpoints(struct what_if *search, struct proposal *best)
{
    const struct facts *facts = search->rows->comparison->analysis->facts;
    struct offset_runs runs = {0};
    struct offset_runs nearest = {0};
    double least = search->distance;
    struct arena arena = {0};
    size_t count = LESSER(facts->checkpoints.count, CHECKPOINTS_MAX);
    for (size_t i = 0; i + 1 < 2 * count && i / 2 + 1 < facts->checkpoints.count && best->distance > 0; i++) {
        runs.count = 0;
        for (const struct event_lane *lane = search->lanes.items;
             lane < search->lanes.items + search->lanes.count; lane++) {
            struct offset_run run = {0, lane, .sign = i % 2 == 0 ? 1 : -1};
            if (lane->partition != PARTITION_NONE) {
                run.end = run.first = place_of_offset(search, lane, &facts->checkpoints.items[i / 2], &arena);
                size_t limit = place_of_offset(search, lane, &facts->checkpoints.items[i / 2 + 1], &arena);
                while (run.end < limit && suspicion_at(search, lane, run.end) != SUSPICION_CLEAR) {
                    run.end++;
                }
                LIST_PUSH(runs, run);
            }
        }
        double distance = try_runs(search, runs.items, runs.count, best).distance;
        if (distance < least) {
            struct offset_runs spare = nearest;
            nearest = runs;
            runs = spare;
            least = distance;
        }
    }
    if (best->distance > 0 && nearest.count > 0) {
        move_edges(search, nearest.items, nearest.count, best);
    }
    free(runs.items);
    free(nearest.items);
    arena_free(&arena);
}

/* A stretch is the better the more different rows it may have spoiled. */
static void find_stretches(const struct what_if *search, const struct event_lane *lane,
                           struct offset_runs *runs)
{
    struct interner seen = {0};
    struct offset_run run = {.lane = lane};
    for (size_t i = 0; i <= lane->ordinals.count; i++) {
        enum suspicion suspicion = i < lane->ordinals.count ? suspicion_at(search, lane, i) : SUSPICION_CLEAR;
        if (suspicion >= SUSPICION_SUSPECT) {
            run.first = interner_count(&seen) == 0 ? i : run.first;
            run.end = i + 1;
            (void)interner_add(&seen, INTERNER_KEY(search->links->signatures[lane->ordinals.items[i]]));
        } else if (suspicion == SUSPICION_CLEAR && interner_count(&seen) > 0) {
            run.score = -(int64_t)interner_count(&seen) * INT32_MAX - (int64_t)(run.end - run.first);
            LIST_PUSH(*runs, run);
            interner_empty(&seen);
        }
    }
    interner_free(&seen);
}

/* Keeps to the half that changes nearly as many of the wrong rows as the whole does. */
static void halve(struct what_if *search, struct offset_run *run, struct proposal *best)
{
    size_t moved = try_runs(search, run, 1, best).moved;
    while (run->end - run->first > HALVED_ABOVE && best->distance > 0) {
        size_t quarter = (run->end - run->first) / 4;
        struct offset_run chosen = *run;
        size_t most = 0;
        for (size_t i = 0; i < 3; i++) {
            struct offset_run half = {0, run->lane, run->first + i * quarter, run->end - (2 - i) * quarter,
                                      run->sign};
            size_t own = try_runs(search, &half, 1, best).moved;
            chosen = own > most ? half : chosen;
            most = GREATER(most, own);
        }
        if (most * 4 < moved * 3 || most == 0) {
            return;
        }
        *run = chosen;
    }
}

static void propose_by_stretches(struct what_if *search, struct proposal *best)
{
    struct offset_runs runs = {0};
    for (size_t i = 0; i < search->lanes.count; i++) {
        if (search->lanes.items[i].partition != PARTITION_NONE) {
            find_stretches(search, &search->lanes.items[i], &runs);
        }
    }
    LIST_SORT(runs, by_score_and_place);
    for (size_t i = 0; i < runs.count && i < STRETCHES_MAX && best->distance > 0; i++) {
        struct offset_run *run = &runs.items[i];
        run->sign = -1;
        halve(search, run, best);
        struct trial if_lost = try_runs(search, run, 1, best);
        run->sign = 1;
        double if_repeated = best->distance > 0 ? try_runs(search, run, 1, best).distance : INFINITY;
        run->sign = if_repeated < if_lost.distance ? 1 : -1;
        if (best->distance > 0 && if_lost.moved > 0) {
            move_edges(search, run, 1, best);
        }
        /* It has explained much, and the rest is clearer once it is accepted. */
        if (best->distance < search->distance * 0.8) {
            break;
        }
    }
    free(runs.items);
}

void propose_runs(struct what_if *search, struct proposal *best)
{
    void (*const proposers[])(struct what_if *, struct proposal *) = {propose_by_sums, propose_by_checkpoints,
                                                                      propose_by_stretches};
    /* Sums that fit some partition's rows are seldom luck, and leave less to search. */
    for (size_t i = 0; i < COUNT_OF(proposers) && best->distance >= search->distance * 0.8; i++) {
        proposers[i](search, best);
    }
}
