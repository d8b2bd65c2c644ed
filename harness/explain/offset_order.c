#include "explain/offset_order.h"

#include "base/paged_order.h"
#include "base/random.h"
#include "explain/subset_search.h"

static const double RUN_LUCK_MAX = 1e-4;
/* Events are scattered if they have this many runs each, where few events are affected. */
static const double RUNS_PER_EVENT = 0.6;

enum {
    /* With this many cells that are wrong for no sure reason, one named event is the tip of something else.
     */
    UNSURE_CELLS_MIN = 3
};

/* A counted event in one of its cells. No event of a right cell lies between two of one stretch. */
struct ordered_event {
    uint64_t stretch;
    int64_t ordinal;
    struct cell_record *record;
    uint32_t cell;
    /* Copied here, since the search would read the records at random. */
    bool adds_to_count;
    int128 amount;
};

struct ordered_events {
    struct ordered_event *items;
    size_t count, room;
};

/* What a run must bring to one cell, and what the run at hand does. */
struct cell_need {
    int64_t events; /* 0 if no run of this sign can explain the cell */
    int count_measure;
    int128 sum, slack;
    int128 *amounts;
    int64_t has_events;
    int128 has_sum;
    uint64_t has_set;
    uint64_t set; /* of the run that was found for it; 0 for none */
    bool is_ambiguous;
};

struct found_run {
    struct ordered_event *events;
    size_t count;
    double chance;
};

struct run_search {
    struct explainer *explainer;
    int sign;
    struct cell_need *needs;
    int64_t touched, filled, matched; /* cells: with any event of the run, with its count, with its sum too */
    double tries;
    LIST(struct found_run) found;
    struct arena arena;
};

static int by_place(const void *left, const void *right)
{
    const struct ordered_event *a = left;
    const struct ordered_event *b = right;
    return a->stretch != b->stretch   ? ORDER(a->stretch, b->stretch)
           : a->ordinal != b->ordinal ? ORDER(a->ordinal, b->ordinal)
                                      : ORDER(a->cell, b->cell);
}

/* `needs` may be NULL, if only the order matters. */
static struct ordered_events order_events(const struct comparison *comparison, const struct cell_need *needs,
                                          enum event_order order, unsigned skipped_roles)
{
    struct ordered_events events = {0};
    for (uint32_t cell = 0; cell < comparison->cells.count; cell++) {
        const struct compared_cell *compared = &comparison->cells.items[cell];
        for (uint32_t i = 0; compared->state == CELL_WRONG && i < compared->record_count; i++) {
            struct cell_record *record = &compared->records[i];
            if ((record->roles & (ROLE_COUNTED | skipped_roles)) != ROLE_COUNTED) {
                continue;
            }
            uint64_t lane = order == BY_PARTITION ? (uint32_t)record->partition : 0;
            struct ordered_event event = {lane << 32 | record->right_before[order], record->ordinal, record,
                                          cell};
            if (needs != NULL) {
                const struct cell_need *need = &needs[cell];
                event.adds_to_count =
                    need->count_measure < 0 || !decimal_is_null(record->values[need->count_measure]);
                event.amount = need->amounts != NULL ? need->amounts[i] : 0;
            }
            PAGED_PUSH(comparison->analysis->pager, events, event);
        }
    }
    PAGED_SORT(comparison->analysis->pager, events, by_place);
    return events;
}

static void set_need(struct run_search *search, uint32_t index)
{
    struct cell_need *need = &search->needs[index];
    struct wrong_cell cell;
    struct target target;
    wrong_cell_open(&cell, search->explainer, index);
    if (cell.published == NULL) {
        *need = (struct cell_need){search->sign < 0 ? cell.events : 0, -1};
    } else if (cell.records != NULL && search_set_target(&cell, &target) && target.count * search->sign > 0) {
        *need = (struct cell_need){
            target.count * search->sign, target.count_measure, target.sum * search->sign, target.slack,
            arena_copy(&search->arena, target.amounts, cell.record_count, sizeof *target.amounts)};
    }
    wrong_cell_close(&cell);
}

static void tally(struct run_search *search, const struct cell_need *need, int weight)
{
    int128 gap = need->has_sum - need->sum;
    bool is_filled = need->has_events > 0 && need->has_events == need->events;
    search->touched += need->has_events > 0 ? weight : 0;
    search->filled += is_filled ? weight : 0;
    search->matched += is_filled && (gap < 0 ? -gap : gap) <= need->slack ? weight : 0;
}

/* Adds the event to the run, or takes it out. */
static void shift(struct run_search *search, const struct ordered_event *event, int weight)
{
    struct cell_need *need = &search->needs[event->cell];
    uint64_t hash = random_mix((uint64_t)event->ordinal + 1);
    tally(search, need, -1);
    need->has_events += event->adds_to_count ? weight : 0;
    need->has_sum += weight * event->amount;
    need->has_set += weight > 0 ? hash : 0 - hash;
    tally(search, need, +1);
}

static void keep_run(struct run_search *search, const struct ordered_event *events, size_t count)
{
    struct interner cells = {0};
    double chance = 1;
    for (size_t i = 0; i < count; i++) {
        struct cell_need *need = &search->needs[events[i].cell];
        size_t known = interner_count(&cells);
        if (interner_add(&cells, INTERNER_KEY(events[i].cell)) != known) {
            continue;
        }
        /* Hopping windows hold the same events, and are then one piece of evidence. */
        known++;
        if (interner_add(&cells, INTERNER_KEY(need->has_set)) == known && need->sum != 0) {
            double own = odds_of_match(&search->explainer->odds, (size_t)need->events);
            chance *= LESSER(1, own * (double)(2 * need->slack + 1));
        }
        need->is_ambiguous |= need->set != 0 && need->set != need->has_set;
        need->set = need->has_set;
    }
    interner_free(&cells);
    search->explainer->work_left -= (int64_t)count;
    LIST_PUSH(search->found,
              (struct found_run){arena_copy(&search->arena, events, count, sizeof *events), count, chance});
}

/* From each start, the run goes on for as long as its cells have room for more events. */
static void search_runs(struct run_search *search, struct ordered_events events)
{
    for (size_t begin = 0, end = 0; begin < events.count; begin++) {
        for (end = GREATER(end, begin); end < events.count; end++) {
            const struct ordered_event *next = &events.items[end];
            const struct cell_need *need = &search->needs[next->cell];
            if (next->stretch != events.items[begin].stretch ||
                need->has_events + next->adds_to_count > need->events) {
                break;
            }
            shift(search, next, +1);
        }
        if (search->touched > 1 && search->filled == search->touched) {
            search->tries++;
            if (search->matched == search->touched && search->explainer->work_left >= 0) {
                keep_run(search, &events.items[begin], end - begin);
            }
        }
        if (end > begin) {
            shift(search, &events.items[begin], -1);
        }
    }
    pager_free(search->explainer->comparison->analysis->pager, events.items);
}

void offset_order_mark_runs(struct explainer *explainer, int sign)
{
    const struct comparison *comparison = explainer->comparison;
    struct pager *pager = comparison->analysis->pager;
    struct run_search search = {explainer, sign,
                                pager_new(pager, comparison->cells.count, sizeof *search.needs),
                                .arena.pager = pager};
    int64_t cells = 0;
    for (uint32_t cell = 0; cell < comparison->cells.count; cell++) {
        if (cell_awaits_cause(&comparison->cells.items[cell])) {
            set_need(&search, cell);
            cells += search.needs[cell].events > 0;
        }
    }
    for (enum event_order order = 0; cells > 1 && explainer->odds.single < 1 && order < EVENT_ORDERS;
         order++) {
        search_runs(&search, order_events(comparison, search.needs, order, 0));
        if (sign < 0 && comparison->analysis->ledger->classes[EVENT_DUPLICATE] > 0) {
            /* An event that is skipped still counts if a duplicate of it gets through. */
            double tries = search.tries;
            search_runs(&search, order_events(comparison, search.needs, order, ROLE_HAS_DUPLICATES));
            search.tries = tries + (search.tries - tries) / 2;
        }
    }
    for (size_t i = 0; i < search.found.count; i++) {
        const struct found_run *run = &search.found.items[i];
        bool is_sure = run->chance * search.tries <= RUN_LUCK_MAX;
        for (size_t j = 0; j < run->count; j++) {
            is_sure &= !search.needs[run->events[j].cell].is_ambiguous;
        }
        for (size_t j = 0; is_sure && j < run->count; j++) {
            run->events[j].record->roles |= ROLE_IN_RUN;
        }
    }
    free(search.found.items);
    pager_free(pager, search.needs);
    arena_free(&search.arena);
}

struct scatter {
    int64_t named, runs;
};

static struct scatter count_runs(const struct explainer *explainer, enum event_order order,
                                 const struct cause *first, const struct cause *second)
{
    struct ordered_events events = order_events(explainer->comparison, NULL, order, 0);
    struct scatter scatter = {0};
    const struct ordered_event *last = NULL; /* of the run at hand */
    for (const struct ordered_event *event = events.items;
         event != NULL && event < events.items + events.count; event++) {
        bool repeats = last != NULL && last->ordinal == event->ordinal;
        if (!repeats && (record_is_blamed_for(explainer, event->record, first) ||
                         (second != NULL && record_is_blamed_for(explainer, event->record, second)))) {
            scatter.named++;
            scatter.runs += last == NULL || last->stretch != event->stretch;
            last = event;
        } else if (!repeats &&
                   (event->record->roles & (ROLE_CLEARED | ROLE_HAS_DUPLICATES)) == ROLE_CLEARED) {
            last = NULL;
        }
    }
    pager_free(explainer->comparison->analysis->pager, events.items);
    return scatter;
}

bool offset_order_is_scattered(struct explainer *explainer, const struct cause *first,
                               const struct cause *second)
{
    struct scatter scatter = count_runs(explainer, BY_PARTITION, first, second);
    if (scatter.named == 1) {
        const struct findings *findings = &explainer->comparison->analysis->findings;
        int64_t unsure = 0;
        for (size_t i = explainer->first_finding; i < findings->count; i++) {
            unsure +=
                findings->items[i].severity == SEVERITY_FAIL && findings->items[i].evidence == EVIDENCE_NONE;
        }
        return unsure >= UNSURE_CELLS_MIN;
    }
    if (scatter.runs > 1) {
        int64_t by_arrival = count_runs(explainer, BY_ARRIVAL, first, second).runs;
        scatter.runs = LESSER(scatter.runs, by_arrival);
    }
    /* Where many events are affected, chance alone puts many side by side. */
    double spared = 1 - (double)scatter.named / (double)GREATER(explainer->judged_events, 1);
    return scatter.runs > 1 && (double)scatter.runs > RUNS_PER_EVENT * spared * (double)scatter.named;
}
