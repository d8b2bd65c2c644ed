/* Whole classes of events, which cost one question each; then the part of a class that fits best. */
#include "explain/rows/what_if.h"

/* The sign of the change that a class makes to an event, or 0. */
typedef int event_class_rule(const struct arrived_event *arrival, unsigned marks);

static int is_on_late_topic(const struct arrived_event *arrival, unsigned marks)
{
    return -(arrival->counts && (marks & EVENT_ON_LATE_TOPIC) != 0);
}

static int is_after_next_row(const struct arrived_event *arrival, unsigned marks)
{
    return -(arrival->counts && (marks & EVENT_AFTER_NEXT_ROW) != 0);
}

static int is_droppable(const struct arrived_event *arrival, unsigned marks)
{
    return -(arrival->counts && (marks & EVENT_DROPPABLE) != 0);
}

static int is_dead_lettered(const struct arrived_event *arrival, unsigned marks)
{
    return -(arrival->counts && (marks & EVENT_DEAD_LETTERED) != 0);
}

static int is_deleted(const struct arrived_event *arrival, unsigned marks)
{
    (void)marks;
    return arrival->dedup_role == DEDUP_DELETED && arrival->passes && !arrival->aborted;
}

static int keeps_first_version(const struct arrived_event *arrival, unsigned marks)
{
    return (marks & EVENT_FIRST_VERSION) != 0 && arrival->passes
               ? 1
               : -(arrival->dedup_role == DEDUP_CORRECTS && arrival->counts);
}

static int is_duplicate(const struct arrived_event *arrival, unsigned marks)
{
    (void)marks;
    return arrival->dedup_role == DEDUP_REMOVED && arrival->passes && !arrival->aborted;
}

static int is_duplicate_or_version(const struct arrived_event *arrival, unsigned marks)
{
    (void)marks;
    return arrival->class == EVENT_DUPLICATE && arrival->passes && !arrival->aborted;
}

static int keeps_old_version(const struct arrived_event *arrival, unsigned marks)
{
    (void)marks;
    return arrival->dedup_role == DEDUP_SUPERSEDED && arrival->passes
               ? 1
               : -(arrival->dedup_role == DEDUP_CORRECTS && arrival->counts);
}

static int is_aborted(const struct arrived_event *arrival, unsigned marks)
{
    (void)marks;
    return arrival->aborted && arrival->passes;
}

static int is_malformed(const struct arrived_event *arrival, unsigned marks)
{
    (void)marks;
    return arrival->class >= EVENT_MALFORMED && !arrival->aborted;
}

static int is_filtered(const struct arrived_event *arrival, unsigned marks)
{
    (void)marks;
    return arrival->class == EVENT_FILTERED && !arrival->aborted;
}

static int is_behind(const struct arrived_event *arrival, unsigned marks)
{
    return -(arrival->counts && (marks & EVENT_BEHIND) != 0);
}

/* The more specific come first. */
static event_class_rule *const rules[] = {is_on_late_topic,
                                          is_after_next_row,
                                          is_droppable,
                                          is_dead_lettered,
                                          is_duplicate,
                                          is_deleted,
                                          is_duplicate_or_version,
                                          keeps_first_version,
                                          keeps_old_version,
                                          is_aborted,
                                          is_malformed,
                                          is_filtered,
                                          is_behind};

enum {
    /* A larger part of a class takes too many questions to be cut down event by event. */
    PRUNED_MAX = 150
};

static void list_class(const struct what_if *search, event_class_rule *rule, uint32_t inputs,
                       bool only_suspects, struct event_changes *changes)
{
    const struct arrivals *arrivals = search->rows->arrivals;
    changes->count = 0;
    for (int64_t i = 0; i < arrivals->count; i++) {
        const struct arrived_event *arrival = &arrivals->items[i];
        int sign = arrival_is_of(arrival, inputs) && (arrival->marks & MARK_CLOSING) == 0
                       ? rule(arrival, search->links->marks[i])
                       : 0;
        if (sign != 0 && (!only_suspects || search->suspicions[i] >= SUSPICION_SUSPECT) &&
            event_changes_sign(&search->accepted, i) == 0) {
            LIST_PUSH(*changes, (struct event_change){i, sign});
        }
    }
}

/* Where rows carry an input's IDs, they say themselves which events are absent or repeated. */
static void list_by_ids(const struct what_if *search, uint32_t input, struct event_changes *changes)
{
    const struct row_comparison *rows = search->rows;
    struct interner repeated = {0};
    uint64_t values[FIELDS_MAX];
    for (size_t i = 0; i < search->wrong_keys.count; i++) {
        uint32_t key = search->wrong_keys.items[i];
        int64_t count = row_table_count(what_if_answer(search), key);
        if (count > 0 && row_table_count(&rows->published, key) > count) {
            event_links_read_row(search->links, key, row_table_first(&rows->published, key), values);
            uint64_t signature = event_links_row_signature(search->links, input, values);
            (void)interner_add(&repeated, INTERNER_KEY(signature));
        }
    }
    changes->count = 0;
    for (int64_t i = 0; i < rows->arrivals->count; i++) {
        const struct arrived_event *arrival = &rows->arrivals->items[i];
        bool is_repeated =
            interner_find(&repeated, INTERNER_KEY(search->links->signatures[i])) != INTERNER_ABSENT;
        if (arrival->counts && arrival->input == input &&
            (is_repeated || search->suspicions[i] == SUSPICION_ABSENT)) {
            LIST_PUSH(*changes, (struct event_change){i, is_repeated ? 1 : -1});
        }
    }
    interner_free(&repeated);
}

static size_t count_runs(const struct what_if *search, const struct event_changes *changes)
{
    size_t runs = 0;
    for (const struct event_lane *lane = search->lanes.items;
         lane < search->lanes.items + search->lanes.count; lane++) {
        int before = 0;
        for (size_t i = 0; lane->partition != PARTITION_NONE && i < lane->ordinals.count; i++) {
            int sign = event_changes_sign(changes, lane->ordinals.items[i]);
            runs += sign != 0 && sign != before;
            before = search->suspicions[lane->ordinals.items[i]] == SUSPICION_SILENT ? before : sign;
        }
    }
    return runs;
}

/* A join's missing rows may fit the events of either side. Far fewer runs are the likelier; else it is open.
 */
static void propose_by_ids(struct what_if *search, struct proposal *best)
{
    struct event_changes changes = {0};
    for (uint32_t input = 0; input < search->rows->arrivals->contract->input_count; input++) {
        if (!search->links->inputs[input].is_by_id) {
            continue;
        }
        list_by_ids(search, input, &changes);
        double distance = changes.count > 0 ? what_if_try_more(search, &changes).distance : search->distance;
        size_t own = distance == 0 && best->distance == 0 ? count_runs(search, &changes) : 0;
        size_t other = own > 0 ? count_runs(search, &best->changes) : 0;
        for (size_t i = 0; own > 0 && own <= 2 * other && other <= 2 * own && i < changes.count; i++) {
            LIST_PUSH(search->rivals, changes.items[i]);
        }
        best->distance = other > 2 * own ? search->distance : best->distance;
        proposal_offer(best, &changes, distance);
    }
    free(changes.items);
}

void propose_classes(struct what_if *search, struct proposal *best)
{
    uint32_t inputs = search->rows->truth->inputs_read;
    struct event_changes changes = {0};
    bool moves_rows[COUNT_OF(rules)] = {0};
    for (size_t i = 0; i < COUNT_OF(rules) && best->distance > 0; i++) {
        /* Half of all events may be behind another, and no pipeline drops them all. */
        list_class(search, rules[i], inputs, rules[i] == is_behind, &changes);
        if (changes.count > 0 && rules[i] != is_behind) {
            struct trial trial = what_if_try_more(search, &changes);
            moves_rows[i] = trial.moved > 0;
            proposal_offer(best, &changes, trial.distance);
        }
    }
    for (size_t i = 0; i < COUNT_OF(rules) && best->distance > 0; i++) {
        list_class(search, rules[i], inputs, true, &changes);
        if (moves_rows[i] && changes.count > 0) {
            proposal_offer(best, &changes, what_if_try_more(search, &changes).distance);
        }
    }
    if (best->distance > 0) {
        propose_by_ids(search, best);
    }
    for (size_t i = 0; i < COUNT_OF(rules) && best->distance > 0; i++) {
        list_class(search, rules[i], inputs, true, &changes);
        bool is_few_late = rules[i] == is_behind && changes.count <= 2 * search->wrong_keys.count;
        if ((moves_rows[i] || is_few_late) && changes.count > 0 && changes.count <= PRUNED_MAX &&
            what_if_try_more(search, &changes).moved * 2 >= LESSER(search->wrong_keys.count, changes.count)) {
            double distance = what_if_prune(search, &changes);
            proposal_offer(best, &changes, distance);
        }
    }
    free(changes.items);
}
