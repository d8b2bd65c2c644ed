#include "explain/rows/row_search.h"

#include "explain/rows/what_if.h"

enum {
    ROUNDS_MAX = 12,
    /* Questions that are held back, to check what was found. */
    CHECKS_MAX = 100,
    TRIMMED_MAX = 64
};

/* Each round accepts the changes that bring the answer nearest, as for one partition's run. */
static void search_greedily(struct what_if *search)
{
    struct proposal best = {0};
    for (int round = 0; round < ROUNDS_MAX && search->distance > 0 && search->questions_left > 0; round++) {
        best.distance = search->distance;
        best.changes.count = 0;
        propose_classes(search, &best);
        struct proposal of_runs = {.distance = best.distance > 0 ? search->distance : 0};
        if (best.distance > 0) {
            propose_runs(search, &of_runs);
            proposal_offer(&best, &of_runs.changes, of_runs.distance);
        }
        free(of_runs.changes.items);
        if (best.changes.count == 0 || !what_if_accept(search, &best.changes)) {
            break;
        }
    }
    free(best.changes.items);
}

static void drop_if_needless(struct what_if *search,
                             bool (*is_chosen)(const struct what_if *, int64_t, int64_t), int64_t argument)
{
    struct event_changes rest = {0};
    for (size_t i = 0; i < search->accepted.count; i++) {
        if (!is_chosen(search, search->accepted.items[i].ordinal, argument)) {
            LIST_PUSH(rest, search->accepted.items[i]);
        }
    }
    if (rest.count == search->accepted.count || what_if_try(search, &rest).distance > 0) {
        free(rest.items);
        return;
    }
    for (size_t i = 0; i < search->accepted.count; i++) {
        search->has_no_effect[search->accepted.items[i].ordinal] |=
            is_chosen(search, search->accepted.items[i].ordinal, argument);
    }
    free(search->accepted.items);
    search->accepted = rest;
}

static bool is_that_event(const struct what_if *search, int64_t ordinal, int64_t wanted)
{
    (void)search;
    return ordinal == wanted;
}

static bool is_not_suspected(const struct what_if *search, int64_t ordinal, int64_t unused)
{
    (void)unused;
    return search->suspicions[ordinal] < SUSPICION_SUSPECT;
}

/* Only events that change a row are named. The outermost go first, since a run may not reach them. */
static void trim(struct what_if *search)
{
    drop_if_needless(search, is_not_suspected, 0);
    struct event_changes all = {0};
    for (size_t i = 0; i < search->accepted.count; i++) {
        LIST_PUSH(all, search->accepted.items[i]);
    }
    for (size_t i = 0; i < all.count && i < TRIMMED_MAX && search->questions_left > CHECKS_MAX - TRIMMED_MAX;
         i++) {
        int64_t ordinal = all.items[i % 2 == 0 ? i / 2 : all.count - 1 - i / 2].ordinal;
        if (search->suspicions[ordinal] < SUSPICION_SUSPECT ||
            !search->links->inputs[search->rows->arrivals->items[ordinal].input].is_by_id) {
            drop_if_needless(search, is_that_event, ordinal);
        }
    }
    free(all.items);
}

/* Where every event of a class was mishandled, there is no choice among them to be wrong about. */
static bool is_whole_class(const struct what_if *search)
{
    const struct arrivals *arrivals = search->rows->arrivals;
    unsigned classes = 0;
    bool drops = false;
    bool ok = true;
    for (size_t i = 0; i < search->accepted.count; i++) {
        const struct arrived_event *arrival = &arrivals->items[search->accepted.items[i].ordinal];
        ok &= !arrival->counts ||
              (search->links->marks[search->accepted.items[i].ordinal] & EVENT_DROPPABLE) != 0;
        classes |= arrival->counts ? 0 : 1U << (arrival->aborted ? EVENT_CLASS_COUNT : arrival->class);
        drops |= arrival->counts;
    }
    for (int64_t i = 0; ok && i < arrivals->count; i++) {
        const struct arrived_event *arrival = &arrivals->items[i];
        bool is_member = arrival->counts
                             ? drops && (search->links->marks[i] & EVENT_DROPPABLE) != 0
                             : (classes >> (arrival->aborted ? EVENT_CLASS_COUNT : arrival->class) & 1) != 0;
        ok = !is_member || !arrival_is_of(arrival, search->rows->truth->inputs_read) ||
             event_changes_sign(&search->accepted, i) != 0 ||
             (arrival->class == EVENT_DUPLICATE && !arrival->passes);
    }
    return ok;
}

static bool are_dead_letters(const struct what_if *search)
{
    bool are_all = true;
    for (size_t i = 0; i < search->accepted.count; i++) {
        struct event_change change = search->accepted.items[i];
        are_all &= change.sign < 0 && (search->links->marks[change.ordinal] & EVENT_DEAD_LETTERED) != 0;
    }
    return are_all;
}

static void keep_fit(struct what_if *search, struct row_explanation *found, const uint8_t *first_suspicions)
{
    const struct arrivals *arrivals = search->rows->arrivals;
    memcpy(search->suspicions, first_suspicions, (size_t)arrivals->count);
    bool is_class = is_whole_class(search) || are_dead_letters(search);
    trim(search);
    for (int64_t i = 0; i < arrivals->count; i++) {
        search->has_no_effect[i] |= arrivals->items[i].counts && search->suspicions[i] == SUSPICION_SILENT;
    }
    found->is_sure = is_class || !find_look_alikes(search, &found->others);
    LIST_SORT(found->others, memory_order_int64);
    for (int64_t i = 0; i < arrivals->count; i++) {
        if (search->has_no_effect[i] != 0 && i > search->accepted.items[0].ordinal) {
            LIST_PUSH(found->silent, (struct event_change){i, 1});
        }
    }
    found->fit = search->accepted;
    search->accepted = (struct event_changes){0};
}

/* The rows that late events explain are allowed, whatever is wrong with the others. */
static void keep_late(struct what_if *search, struct row_explanation *found)
{
    const struct analysis *analysis = search->rows->comparison->analysis;
    bool by_topic =
        search->rows->comparison->metric->lateness.policy == LATENESS_SIDE_OUTPUT && analysis->late.watched;
    unsigned mark = by_topic ? EVENT_ON_LATE_TOPIC : EVENT_DROPPABLE;
    for (int64_t i = 0; i < search->rows->arrivals->count; i++) {
        if (search->rows->arrivals->items[i].counts && (search->links->marks[i] & mark) != 0) {
            LIST_PUSH(found->droppable, (struct event_change){i, -1});
            if (event_changes_sign(&search->accepted, i) < 0) {
                LIST_PUSH(found->late, (struct event_change){i, -1});
            }
        }
    }
}

static bool search_now(struct row_explanation *found, struct row_comparison *rows,
                       const struct event_links *links, struct error *error)
{
    struct what_if search;
    what_if_init(&search, rows, links, error);
    uint8_t *first_suspicions = memory_new((size_t)rows->arrivals->count, 1);
    memcpy(first_suspicions, search.suspicions, (size_t)rows->arrivals->count);
    int held_back = LESSER(search.questions_left / 4, CHECKS_MAX);
    search.questions_left -= held_back;
    search_greedily(&search);
    search.questions_left = GREATER(search.questions_left, 0) + held_back;
    if (search.distance == 0 && search.accepted.count > 0) {
        keep_fit(&search, found, first_suspicions);
    }
    keep_late(&search, found);
    bool ok = !search.is_interrupted;
    free(first_suspicions);
    what_if_release(&search);
    return ok;
}

static void drop_repeats(struct event_changes *changes)
{
    size_t kept = 0;
    for (size_t i = 0; i < changes->count; i++) {
        changes->items[kept] = changes->items[i];
        kept += kept == 0 || changes->items[kept - 1].ordinal != changes->items[i].ordinal;
    }
    changes->count = kept;
}

bool row_search_run(struct row_explanation *found, struct row_comparison *rows,
                    const struct event_links *links, struct error *error)
{
    struct event_changes *const lists[] = {&found->fit, &found->others, &found->silent, &found->late,
                                           &found->droppable};
    const char *name = rows->comparison->check;
    *found = (struct row_explanation){0};
    if (!rows->truth->is_running) {
        struct unpacker in = unpacker_of(truth_note(rows->truth, name));
        bool is_kept = unpacker_more(&in);
        found->is_sure = is_kept && unpack_unsigned(&in) != 0;
        for (size_t i = 0; is_kept && i < COUNT_OF(lists); i++) {
            event_changes_unpack(&in, lists[i], rows->arrivals->count);
        }
        return !in.failed || packet_refuse_record(rows->comparison->analysis->packet, error);
    }
    if (!search_now(found, rows, links, error)) {
        return false;
    }
    struct buffer note = {0};
    drop_repeats(&found->others);
    pack_unsigned(&note, found->is_sure);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        event_changes_pack(&note, lists[i]);
    }
    truth_set_note(rows->truth, name, buffer_span(&note));
    buffer_free(&note);
    return true;
}

void row_explanation_release(struct row_explanation *found)
{
    free(found->fit.items);
    free(found->others.items);
    free(found->silent.items);
    free(found->late.items);
    free(found->droppable.items);
}
