/* A window closes once, so what an engine drops is a suffix of the late events on each partition. A job that
 * re-keys them shuffles that order, so any of the first to come may slip through. */
#include "base/text.h"
#include "explain/cause.h"
#include "explain/late_context.h"

/* If a late correction is dropped, the version that came before it stands. */
static struct moves select_late(struct wrong_cell *cell, unsigned roles)
{
    struct moves moves = wrong_cell_select(cell, -1, ROLE_COUNTED | ROLE_RETRACTED_LATE, roles, 0);
    unsigned versions =
        ROLE_SUPERSEDED | (cell->metric->input->changes == CHANGES_NONE ? ROLE_DUPLICATE : 0U);
    for (size_t i = 0; i < moves.count; i++) {
        const struct cell_record *late = moved_record(cell, moves, i);
        moves.items[i].sign = (late->roles & ROLE_RETRACTED_LATE) != 0 ? +1 : -1;
        for (uint32_t j = 0; (late->roles & ROLE_HAS_DUPLICATES) != 0 && j < moves.items[i].record; j++) {
            const struct cell_record *earlier = &cell->records[j];
            if (earlier->identity == late->identity && (earlier->roles & versions) != 0 &&
                (earlier->roles & ROLE_PAST_ALLOWED) == 0) {
                bool had_left =
                    (earlier->roles & ROLE_REPLACED_IN_TIME) != 0 && (late->roles & ROLE_PAST_ALLOWED) != 0;
                moves.items[i].partner = had_left ? NO_PARTNER : j;
            }
        }
    }
    return moves;
}

static void propose(struct wrong_cell *cell)
{
    const struct cause *self = &cause_late_dropped;
    /* With several metrics or hopping windows, an event on the late topic may still count in this cell. */
    wrong_cell_offer(cell, (struct family){self, SHAPE_ALL, .proof = true,
                                           .moves = select_late(cell, ROLE_ON_LATE_TOPIC)});
    wrong_cell_offer(cell,
                     (struct family){self, SHAPE_SUFFIX, SPLIT_TOGETHER, .proof = true,
                                     .moves = select_late(cell, ROLE_ON_LATE_TOPIC | ROLE_PAST_ALLOWED)});
    static const unsigned degrees[] = {ROLE_DROPPABLE, ROLE_PAST_ALLOWED, ROLE_LATE};
    for (size_t i = 0; i < COUNT_OF(degrees); i++) {
        struct moves moves = select_late(cell, degrees[i]);
        wrong_cell_offer(cell, (struct family){self, SHAPE_ALL, .rule = degrees[i], .moves = moves});
        wrong_cell_offer(cell, (struct family){self, SHAPE_SUFFIX, .moves = moves});
        wrong_cell_offer(cell, (struct family){self, SHAPE_SUFFIX, SPLIT_TOGETHER, .moves = moves});
        wrong_cell_offer(cell, (struct family){self, SHAPE_ALL, SPLIT_SUBSETS, .is_unusual = moves.count > 8,
                                               .moves = moves});
        if (moves.count > SUBSET_MOVES_MAX) {
            wrong_cell_offer(cell, (struct family){self, SHAPE_RUN, .moves = moves});
        }
    }
    struct moves droppable = select_late(cell, ROLE_DROPPABLE);
    if (watermark_mixes_partitions(&cell->comparison->watermark) && droppable.count > 8) {
        wrong_cell_offer(
            cell, (struct family){self, SHAPE_ALL, SPLIT_HEAD, .is_unusual = true, .moves = droppable});
    }
}

static int64_t allowed_cost(const struct wrong_cell *cell, struct moves moves)
{
    if (cell->comparison->side != SIDE_RESULTS ||
        wrong_cell_count(cell, moves, ROLE_DROPPABLE) < moves.count) {
        return -1;
    }
    if (cell->metric->lateness.policy == LATENESS_SIDE_OUTPUT) {
        return wrong_cell_count(cell, moves, ROLE_ON_LATE_TOPIC) == moves.count ||
                       !cell->comparison->analysis->late.watched
                   ? 0
                   : -1;
    }
    return (int64_t)(moves.count - wrong_cell_count(cell, moves, ROLE_ON_PURPOSE));
}

static void charge_budget(struct wrong_cell *cell, struct moves moves, int64_t cost)
{
    struct explainer *explainer = cell->explainer;
    if (explainer->odds.single >= 1) {
        /* A count cannot tell which were dropped, so those made late on purpose are assumed to be the ones.
         */
        struct moves on_purpose =
            wrong_cell_select(cell, -1, ROLE_COUNTED, ROLE_DROPPABLE | ROLE_ON_PURPOSE, 0);
        cost = LESSER(cost, (int64_t)moves.count - (int64_t)on_purpose.count);
    }
    if (cost > 0) {
        LIST_PUSH(explainer->budgeted, cell->comparison->analysis->findings.count - 1);
    }
    for (size_t i = 0; i < moves.count; i++) {
        const struct cell_record *record = moved_record(cell, moves, i);
        /* A correction that moves an event leaves two cells wrong, and is one late event. */
        uint64_t event = (record->roles & (ROLE_CORRECTS | ROLE_RETRACTED_LATE)) != 0
                             ? record->identity
                             : (uint64_t)record->ordinal;
        (void)interner_add(&explainer->accepted, INTERNER_KEY(event));
        if (cost > 0 && (record->roles & ROLE_ON_PURPOSE) == 0) {
            (void)interner_add(&explainer->dropped, INTERNER_KEY(event));
            cost--;
        }
    }
    cell->comparison->accepted_late_events = (int64_t)interner_count(&explainer->accepted);
}

static const char *describe_watermark(struct wrong_cell *cell, struct moves moves)
{
    const struct cell_record *first = moved_record(cell, moves, 0);
    for (size_t i = 1; i < moves.count; i++) {
        first = moved_record(cell, moves, i)->ordinal < first->ordinal ? moved_record(cell, moves, i) : first;
    }
    if ((first->roles & ROLE_LATE) == 0) {
        return "";
    }
    const char *name = late_context_event_name(cell->explainer, first->moved_by);
    bool overtaken = wrong_cell_count(cell, moves, ROLE_IN_ORDER | ROLE_PAST_ALLOWED) == moves.count;
    return arena_printf(
        &cell->arena, "; event %s had moved the watermark to %s%s", name,
        calendar_text(&cell->arena, first->watermark_ms),
        overtaken ? arena_printf(&cell->arena, " while partition %d was behind", first->partition) : "");
}

static void describe(struct wrong_cell *cell, struct moves moves, struct finding *finding)
{
    struct comparison *comparison = cell->comparison;
    const struct lateness *lateness = &cell->metric->lateness;
    const char *allowed = calendar_duration_text(&cell->arena, lateness->allowed_ms);
    size_t within = moves.count - wrong_cell_count(cell, moves, ROLE_PAST_ALLOWED);
    int64_t cost = allowed_cost(cell, moves);
    const char *timing =
        within == 0 ? arena_printf(&cell->arena, "after the allowed lateness of %s", allowed)
        : within == moves.count
            ? arena_printf(&cell->arena, "within the allowed lateness of %s", allowed)
            : arena_printf(&cell->arena, "late, %zu of them within the allowed lateness of %s", within,
                           allowed);
    const char *outcome =
        wrong_cell_count(cell, moves, ROLE_ON_LATE_TOPIC) == moves.count ? "went to the late topic"
        : lateness->policy == LATENESS_SIDE_OUTPUT && comparison->analysis->late.watched
            ? "reached neither the results nor the late topic"
        : lateness->policy == LATENESS_RESTATE && cost < 0 ? "caused no correction of the result"
        : moves.count == 1                                 ? "was not counted"
                                                           : "were not counted";
    finding->detail =
        arena_printf(&comparison->analysis->arena, "%zu event%s came %s and %s%s", moves.count,
                     text_plural((int64_t)moves.count), timing, outcome, describe_watermark(cell, moves));
    size_t corrections = 0;
    for (size_t i = 0; i < moves.count; i++) {
        comparison->shortfall_late += moves.items[i].sign < 0 && moves.items[i].partner == NO_PARTNER;
        corrections += moves.items[i].partner != NO_PARTNER;
    }
    bool fails = cost < 0 || (cost > 0 && lateness->max_dropped.value.units == 0);
    size_t deletes = wrong_cell_count(cell, moves, ROLE_DELETED);
    size_t inserts = wrong_cell_count(cell, moves, ROLE_COUNTED) -
                     wrong_cell_count(cell, moves, ROLE_COUNTED | ROLE_UPDATE | ROLE_CORRECTS);
    if (cell->metric->input->changes != CHANGES_NONE && fails && inserts == 0 &&
        (deletes == 0 || deletes == moves.count)) {
        LIST_PUSH(cell->explainer->late_changes,
                  (struct late_changes){comparison->analysis->findings.count - 1, deletes > 0});
    } else if (cost < 0 && corrections == moves.count && finding->evidence == EVIDENCE_EXACT) {
        LIST_PUSH(cell->explainer->late_corrections, comparison->analysis->findings.count - 1);
    }
    if (cost >= 0 && lateness->policy == LATENESS_SIDE_OUTPUT && !comparison->analysis->late.watched) {
        finding->severity = SEVERITY_WARN;
        comparison->doubt = LATE_TOPIC_NOT_OBSERVED;
    } else if (cost >= 0) {
        finding->severity = SEVERITY_ACCEPTED;
        charge_budget(cell, moves, cost);
    }
}

/* A cell whose every event was late has no row to search. */
static void explain_row(struct wrong_cell *cell)
{
    if (cell->compared->newest != NULL) {
        return;
    }
    struct moves all = wrong_cell_select(cell, -1, ROLE_COUNTED, 0, 0);
    struct moves late = select_late(cell, 0);
    for (size_t i = 0; i < late.count; i++) {
        if (late.items[i].partner != NO_PARTNER) {
            return; /* An earlier version came in time, and should have made a row. */
        }
    }
    bool proven = wrong_cell_count(cell, all, ROLE_ON_LATE_TOPIC) == all.count;
    if (all.count > 0 && (proven || wrong_cell_count(cell, all, ROLE_LATE) == all.count)) {
        bool all_past =
            wrong_cell_count(cell, all, ROLE_PAST_ALLOWED) == all.count && cell->comparison->row_count > 0;
        describe(cell, all,
                 wrong_cell_conclude(cell, &cause_late_dropped, all,
                                     proven     ? EVIDENCE_PROVEN
                                     : all_past ? EVIDENCE_EXACT
                                                : EVIDENCE_CANDIDATES,
                                     NULL));
    }
}

const struct cause cause_late_dropped = {
    .name = "late_dropped",
    .title = "events that arrived late were left out",
    .summary = "events came after their window had closed, and were not counted",
    .remedy = "Make the engine wait as long as the contract allows (watermark delay, grace), and correct the "
              "result or use a late topic for what comes later. "
              "If a partition was behind, make the watermark wait for the slowest partition. "
              "If one event moved the watermark far ahead, reject future timestamps.",
    .explain_row = explain_row,
    .propose = propose,
    .describe = describe,
    .allowed_cost = allowed_cost,
};
