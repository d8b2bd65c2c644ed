/* A case is a few events in each cell, and then versions of them: copies, or corrections. Which version
 * counts is for the contract's dedup to say, so most cases suit every `keep`. */
#include "events/event_encoder.h"
#include "events/filter.h"
#include "traffic/edges/run.h"

enum {
    CELL_EVENTS = 6,
    VERSIONS_MAX = 4,
    DRAWS_MAX = 400,
    NO_RANK = -1,
    BETWEEN_BY_DEFAULT = 101000
};

#define LONG_AFTER_MS (35 * DAY_MS)

enum duplicate_kind {
    COPIES,
    CORRECTIONS,
    ELSEWHERE,
    MUCH_LATER,
    RESTART
};

static const char *const kind_names[] = {"copies", "corrections", "elsewhere", "much_later", "restart", NULL};

/* How a version differs from the event as it was made. */
enum duplicate_change {
    RESPELLED = 1 << 0,
    LATER = 1 << 1,
    NEXT_WINDOW = 1 << 2,
    NOW = 1 << 3, /* dated when it is sent */
    NEW_ID = 1 << 4,
    NEW_KEY_PART = 1 << 5,
    NEW_VALUES = 1 << 6,
    NEW_GROUP = 1 << 7,
    NEW_KAFKA_KEY = 1 << 8,
    FILTERED = 1 << 9,
    NULLS = 1 << 10,
    OTHER_PARTITION = 1 << 11
};

/* What comes between the first version and the second. The pipeline is waited for, unless nothing does. */
enum gap {
    GAP_SYNC,
    GAP_NONE,
    GAP_EVENTS,
    GAP_WINDOW,
    GAP_LONG,
    GAP_EXPIRY,
    GAP_RESTART
};

struct version {
    unsigned changes;
    int rank;     /* under keep: highest; 0 ends a list */
    bool is_rare; /* one event of a cell gets it, so that it hides no mistake in the others */
};

#define WITHIN "if the pipeline may forget IDs, give the contract a `dedup.within`"

static const struct duplicate_case {
    enum duplicate_kind kind;
    const char *label;
    struct version versions[VERSIONS_MAX];
    enum gap gap;
    const char *advice;
    bool needs_ranks;
    bool takes_every_event; /* and not every other one */
} cases[] = {
    {COPIES, "copies that come in one batch with their events", {{0, 1}, {0, 1}}, GAP_NONE},
    {COPIES, "copies that were serialised again", {{0, 1}, {RESPELLED, 1}}},
    {COPIES, "copies with a later time", {{0, 1}, {LATER, 1}}},
    {COPIES, "copies with a time in the next window", {{0, 1}, {NEXT_WINDOW, 1}}},
    {COPIES, "events that differ only by their ID", {{0, 1}, {NEW_ID, 1}}},
    {COPIES, "events that differ by one part of their dedup key", {{0, 1}, {NEW_KEY_PART, 1}}},
    {CORRECTIONS, "versions with other values and the same rank", {{0, 1}, {NEW_VALUES, 1}}},
    {CORRECTIONS,
     "versions that come in one batch with their events",
     {{0, 2}, {NEW_VALUES, 3}, {NEW_VALUES, 1}},
     GAP_NONE},
    {CORRECTIONS, "versions with an earlier time", {{LATER, 1}, {NEW_VALUES, 2}}},
    {CORRECTIONS,
     "a first version that comes again after its corrections",
     {{0, 1}, {NEW_VALUES, 2}, {NEW_VALUES, 3}, {0, 1}}},
    {CORRECTIONS,
     "corrections that come before what they correct",
     {{0, 3}, {NEW_VALUES, 1}, {NEW_VALUES, 2}},
     .needs_ranks = true},
    {CORRECTIONS,
     "corrections out of order",
     {{0, 1}, {NEW_VALUES, 3}, {NEW_VALUES, 2}},
     .needs_ranks = true},
    {CORRECTIONS, "rank 10 after rank 9", {{0, 9}, {NEW_VALUES, 10}}, .needs_ranks = true},
    {CORRECTIONS,
     "versions with no rank",
     {{0, NO_RANK}, {NEW_VALUES, 2}, {NEW_VALUES, NO_RANK}},
     .needs_ranks = true,
     .advice = "if real events always have one, declare its field with `nullable: false`"},
    {CORRECTIONS, "versions in another group", {{0, 1}, {NEW_VALUES | NEW_GROUP, 2}}},
    {CORRECTIONS, "versions in the next window", {{0, 1}, {NEW_VALUES | NEXT_WINDOW, 2}}},
    {CORRECTIONS, "versions that a filter refuses", {{0, 1}, {FILTERED | NEW_VALUES, 2}}},
    {CORRECTIONS,
     "versions that leave a cell empty",
     {{0, 1}, {FILTERED | NEW_VALUES, 2}},
     .takes_every_event = true},
    {CORRECTIONS, "versions of events that a filter refused", {{FILTERED | NEW_VALUES, 1}, {0, 2}}},
    {CORRECTIONS,
     "versions with nulls for their amounts",
     {{0, 1}, {NULLS, 2}},
     .advice = "if real events have none, declare those fields with `nullable: false`"},
    {ELSEWHERE, "copies on another partition", {{0, 1}, {OTHER_PARTITION, 1}}},
    {ELSEWHERE,
     "corrections with another Kafka key",
     {{0, 1}, {NEW_VALUES | NEW_KAFKA_KEY, 2}},
     .needs_ranks = true},
    {MUCH_LATER, "copies at the end of their window", {{0, 1}, {0, 1}}, GAP_WINDOW, WITHIN},
    {MUCH_LATER, "copies long after their events", {{0, 1}, {0, 1}, {NOW, 1}}, GAP_LONG, WITHIN},
    {MUCH_LATER, "IDs that come again long after dedup.within", {{0, 1}, {NOW, 1}}, GAP_EXPIRY},
    {MUCH_LATER, "copies after many other events", {{0, 1}, {0, 1}}, GAP_EVENTS},
    {RESTART,
     "events during a restart, and copies and corrections after it",
     {{0, 2}, {NEW_VALUES, 1}, {NEW_VALUES, 3, .is_rare = true}},
     GAP_RESTART},
};

struct edge_duplicates {
    struct edge_run run;
    int64_t between;
};

static const struct key keys[] = {
    EDGE_KEY_KINDS(kind_names),
    {"between", read_integer, offsetof(struct edge_duplicates, between),
     "how many other events come before the copies that try a cache of IDs; 101000 by default",
     .most = 100000000},
    FAULT_KEY_INPUT,
    {0},
};

static void prepare(struct fault *fault)
{
    edge_prepare(fault);
    ((struct edge_duplicates *)fault)->between = BETWEEN_BY_DEFAULT;
}

/* The changes to which a field's use exposes it. */
static unsigned changes_of_field(const struct edge_run *run, const struct input_plan *from, int field)
{
    unsigned use = edge_use(run, from, field);
    unsigned changes = (use & USE_ID) != 0 ? NEW_ID : 0;
    changes |= (use & USE_DEDUP) != 0 && from->input->dedup.by.count > 1 ? NEW_KEY_PART : 0;
    if (use == 0 || (use & (USE_UNIQUE | USE_DEDUP | USE_TIME | USE_RANK | USE_VERSION | USE_REFERS)) != 0) {
        return changes;
    }
    if ((use & USE_KEY) != 0) {
        return NEW_KAFKA_KEY;
    }
    return ((use & USE_GROUP) != 0 ? NEW_GROUP : NEW_VALUES) |
           ((use & (USE_FILTER | USE_LOOKUP)) != 0 ? FILTERED : 0) |
           ((use & (USE_AMOUNT | USE_COUNT)) != 0 && edge_field(from, field)->is_nullable ? NULLS : 0);
}

static struct value rank_value(struct edge_run *run, const struct input_plan *from, int rank)
{
    struct decimal least = edge_field(from, from->input->dedup.rank)->least;
    struct decimal number = decimal_of(rank);
    if (!decimal_is_null(least) && decimal_compare(least, decimal_of(1)) > 0 &&
        !decimal_add(least, decimal_of(rank - 1), &number)) {
        number = least;
    }
    return rank == NO_RANK ? (struct value){VALUE_NULL} : edge_number(&run->arena, number);
}

static bool allows_rank(struct edge_run *run, struct input_plan *from, int rank)
{
    int field = from->input->dedup.rank;
    if (edge_field(from, field)->type == FIELD_TIMESTAMP && rank != NO_RANK) {
        return field != from->input->time || from->precision.step_ms <= SECOND_MS;
    }
    struct value value = rank_value(run, from, rank);
    return field != from->input->time && field_allows(edge_field(from, field), &value) &&
           edge_can_hold(from, field, &value, false);
}

/* The changes that the input leaves room for, and whose outcome every sound pipeline agrees on. */
static unsigned possible_changes(const struct edge_run *run, const struct input_plan *from)
{
    const struct plan_state *plan = run->fault.plan;
    const struct input *input = from->input;
    unsigned changes = NEW_VALUES | (input->wire.value.format == NULL ? RESPELLED : 0);
    for (int field = 0; field < (int)input->field_count; field++) {
        changes |= changes_of_field(run, from, field);
    }
    if ((edge_use(run, from, input->time) & (USE_DEDUP | USE_RANK)) == 0) {
        /* A version that counts must not close the window from which it takes its event. */
        bool replaces = input->dedup.by.count > 0 && input->dedup.keep != KEEP_FIRST;
        bool stays_open = plan->setup->scenario->scale.lateness_ms > 2 * plan->precision.step_ms;
        changes |= LATER | NOW | (stays_open || !replaces ? NEXT_WINDOW : 0);
    }
    /* A connector writes each change of a row in its own way, and to the row's partition. */
    if (input->changes != CHANGES_NONE) {
        return changes & ~(unsigned)(RESPELLED | NEW_KAFKA_KEY);
    }
    /* These engines keep state with the partition of a key, as the producers of a keyed topic let them. */
    enum watermark_scope scope = plan->setup->pipeline->engine->scope;
    bool trusts_keys = from->key_field != FIELD_NONE && (scope == SCOPE_PARTITION || scope == SCOPE_KEY);
    return trusts_keys || from->wanted_count < 2 ? changes & ~(unsigned)NEW_KAFKA_KEY
                                                 : changes | OTHER_PARTITION;
}

static bool suits(struct edge_run *run, struct input_plan *from, const struct duplicate_case *item)
{
    const struct dedup *dedup = &from->input->dedup;
    bool has_ranks = dedup->keep == KEEP_HIGHEST;
    unsigned possible = possible_changes(run, from) | (item->gap == GAP_LONG ? NOW : 0);
    bool fits = edge_wants(run, item->kind) && fault_aims_at_input(&run->fault, from->input->index) &&
                (dedup->by.count > 0 || item->kind == COPIES || item->kind == RESTART) &&
                (has_ranks || !item->needs_ranks);
    for (const struct version *each = item->versions;
         fits && each < item->versions + VERSIONS_MAX && each->rank != 0; each++) {
        fits = (each->changes & ~possible) == 0 && (!has_ranks || allows_rank(run, from, each->rank));
    }
    /* Events that are told apart by their time cannot come in such numbers at once. */
    bool is_dense = (edge_use(run, from, from->input->time) & USE_DEDUP) == 0;
    return fits && (item->gap != GAP_EVENTS || is_dense) &&
           (item->gap != GAP_EXPIRY || dedup->within_ms > 0) &&
           (item->gap != GAP_RESTART || pipeline_can_restart(run->fault.plan->setup->pipeline));
}

static const char *fit(struct fault *fault)
{
    struct edge_run *run = (struct edge_run *)fault;
    const char *reason = edge_fit(run);
    for (size_t i = 0; reason == NULL && i < fault->plan->contract->input_count * COUNT_OF(cases); i++) {
        if (suits(run, &fault->plan->inputs[i / COUNT_OF(cases)], &cases[i % COUNT_OF(cases)])) {
            return NULL;
        }
    }
    return reason != NULL                ? reason
           : run->kinds == 1U << RESTART ? EDGE_CANNOT_RESTART
           : !fault_meets_dedup(fault)   ? "the contract has no dedup"
           : run->kinds == 1U << ELSEWHERE
               ? "the input has one partition, or is a change stream, or the engine relies on each key "
                 "having one partition"
               : "the contract's dedup, with the hints of its fields, leaves no room for such versions";
}

/* Another event's values: those of one that the filters refuse, or of one in which the field differs. */
static bool draw_other(struct edge_run *run, const struct edge_event *event, int metric, int field,
                       bool is_filtered, struct edge_event *other, struct error *error)
{
    struct event_request request = {event->time_ms, PARTITION_NONE, .must_count = !is_filtered,
                                    .metric = metric};
    bool is_found = false;
    for (int i = 0; i < DRAWS_MAX && !is_found; i++) {
        struct step send;
        struct event decoded;
        if (!edge_draw(run, &request, other, &send, error) ||
            !plan_state_decode(run->fault.plan, &send, &decoded, error)) {
            return false;
        }
        const struct input *input = event->from->input;
        is_found =
            is_filtered
                ? !filter_passes(input, &decoded, &input->where) ||
                      !filter_passes(input, &decoded, &run->fault.plan->contract->metrics[metric].where)
                : field == FIELD_NONE || !span_equal(other->values[field].text, event->values[field].text);
    }
    return true;
}

static bool change_fields(struct edge_run *run, struct edge_event *event, int metric, unsigned changes,
                          size_t turn, struct error *error)
{
    const struct input *input = event->from->input;
    int part =
        (changes & NEW_KEY_PART) != 0 ? input->dedup.by.items[turn % input->dedup.by.count] : FIELD_NONE;
    int telling = part != input->time ? part : FIELD_NONE;
    for (int i = 0; i < (int)input->field_count; i++) {
        telling = (changes_of_field(run, event->from, i) & changes & (NEW_GROUP | NEW_KAFKA_KEY)) != 0
                      ? i
                      : telling;
    }
    struct edge_event other;
    if (!draw_other(run, event, metric, telling, (changes & FILTERED) != 0, &other, error)) {
        return false;
    }
    for (int i = 0; i < (int)input->field_count; i++) {
        unsigned own =
            changes_of_field(run, event->from, i) & changes & (i == part ? ~0U : ~(unsigned)NEW_KEY_PART);
        event->values[i] = own == 0       ? event->values[i]
                           : own == NULLS ? (struct value){VALUE_NULL}
                                          : other.values[i];
    }
    if (part == input->time) {
        edge_set_time(run, event, edge_next_time_ms(run));
    }
    return true;
}

static void set_rank(struct edge_run *run, struct edge_event *event, int rank)
{
    const struct input *input = event->from->input;
    const struct field *field = edge_field(event->from, input->dedup.rank);
    if (field->type != FIELD_TIMESTAMP || rank == NO_RANK) {
        event->values[input->dedup.rank] = rank_value(run, event->from, rank);
    } else if (input->dedup.rank == input->time) {
        edge_set_time(run, event, event->time_ms + rank * event->from->precision.step_ms);
    } else {
        struct value time = event_time_value(
            field, run->start_ms + rank * timestamp_resolution_ms(&field->format), &run->bytes[0]);
        event->values[input->dedup.rank] = (struct value){time.kind, arena_span(&run->arena, time.text)};
    }
}

static bool send_version(struct edge_run *run, const struct edge_event *made, int metric,
                         struct version version, size_t turn, struct error *error)
{
    struct input_plan *from = made->from;
    struct edge_event event = edge_copy(run, made);
    unsigned changes = version.changes;
    if (!change_fields(run, &event, metric, changes, turn, error)) {
        return false;
    }
    if (from->input->dedup.keep == KEEP_HIGHEST) {
        set_rank(run, &event, version.rank);
    }
    if ((changes & (LATER | NEXT_WINDOW | NOW)) != 0) {
        edge_set_time(run, &event,
                      (changes & LATER) != 0 ? event.time_ms + run->room_ms / 3
                      : (changes & NOW) != 0 ? run->fault.plan->clock_ms
                                             : time_round_up(from->precision, edge_next_boundary_ms(run)));
    }
    event.respelling.spelling = (changes & RESPELLED) == 0 ? SPELLING_USUAL
                                : turn % 2 == 0            ? SPELLING_REVERSED
                                                           : SPELLING_ESCAPED;
    event.partition = (changes & OTHER_PARTITION) != 0 ? (event.partition + 1) % from->placement.wanted_count
                                                       : event.partition;
    return edge_send(run, &event, error);
}

static bool send_between(struct edge_duplicates *duplicates, struct error *error)
{
    struct edge_run *run = &duplicates->run;
    for (int64_t i = 0; i < duplicates->between; i++) {
        struct step send;
        if (!input_plan_make(run->from, PARTITION_NONE, edge_next_time_ms(run), METRIC_ANY, &send, error) ||
            !fault_forward(&run->fault, &send, error)) {
            return false;
        }
    }
    return true;
}

static bool cross_gap(struct edge_duplicates *duplicates, enum gap gap, struct error *error)
{
    struct edge_run *run = &duplicates->run;
    const struct scale *scale = &run->fault.plan->setup->scenario->scale;
    int64_t within_ms = run->from->input->dedup.within_ms;
    if (gap == GAP_SYNC || gap == GAP_EVENTS || gap == GAP_RESTART) {
        return gap == GAP_RESTART ? edge_restart(run, true, error)
                                  : gap == GAP_SYNC || send_between(duplicates, error);
    }
    int64_t gap_ms =
        gap == GAP_WINDOW ? scale->window_ms / 10 * 9 : GREATER(LONG_AFTER_MS, 3 * scale->window_ms);
    if (within_ms > 0) {
        gap_ms = gap == GAP_EXPIRY ? 3 * (within_ms + scale->window_ms + scale->lateness_ms)
                 : gap == GAP_LONG ? within_ms / 10 * 9
                                   : LESSER(gap_ms, within_ms / 10 * 9);
    }
    /* Twice, since a pipeline may clear old IDs only once its watermark has moved. */
    int64_t time_ms = GREATER(time_round_down(run->fault.plan->precision, run->start_ms + gap_ms),
                              run->fault.plan->clock_ms);
    return edge_sync(run, error) && edge_send_everywhere(run, time_ms, false, error) &&
           edge_sync(run, error) && edge_send_everywhere(run, time_ms, false, error);
}

static bool send_versions(struct edge_run *run, const struct duplicate_case *item, size_t number,
                          struct edge_event *events, struct error *error)
{
    struct version version = item->versions[number];
    /* The copy would replace its event, in a window that has closed. */
    if (item->gap == GAP_LONG && (version.changes & NOW) != 0 &&
        (run->from->input->dedup.keep == KEEP_LAST || (possible_changes(run, run->from) & NOW) == 0)) {
        return true;
    }
    for (size_t i = 0; i < CELL_EVENTS * run->sources.count; i++) {
        size_t round = i / run->sources.count;
        bool is_taken = version.is_rare ? round == 0 : item->takes_every_event || round % 2 == 0;
        events[i].is_version = events[i].may_be_late = number > 0;
        if ((is_taken || number == 0) &&
            !send_version(run, &events[i], run->sources.items[i % run->sources.count].metric,
                          is_taken ? version : (struct version){0, 1}, round / 2, error)) {
            return false;
        }
    }
    return true;
}

static bool send_case(struct edge_duplicates *duplicates, struct input_plan *from,
                      const struct duplicate_case *item, struct error *error)
{
    struct edge_run *run = &duplicates->run;
    if (!edge_case_begin(run, from, item->label, item->advice, error)) {
        return false;
    }
    if ((item->versions[1].changes & NEXT_WINDOW) != 0) {
        edge_leap(run, GREATER(run->start_ms,
                               edge_next_boundary_ms(run) - GREATER(run->room_ms, from->precision.step_ms)));
    }
    struct edge_event *events = arena_new(&run->arena, CELL_EVENTS * run->sources.count, sizeof *events);
    bool ok = true;
    for (size_t i = 0; ok && i < CELL_EVENTS * run->sources.count; i++) {
        ok = edge_make(run, &run->sources.items[i % run->sources.count], edge_next_time_ms(run), &events[i],
                       error);
    }
    for (size_t i = 0; ok && i < VERSIONS_MAX && item->versions[i].rank != 0; i++) {
        ok = (i != 1 || item->gap == GAP_NONE ||
              (cross_gap(duplicates, item->gap, error) && edge_sync(run, error))) &&
             send_versions(run, item, i, events, error);
    }
    return ok;
}

static bool end(struct fault *fault, struct error *error)
{
    struct edge_duplicates *duplicates = (struct edge_duplicates *)fault;
    bool ok = edge_open(&duplicates->run, error);
    for (size_t i = 0; ok && i < fault->plan->contract->input_count * COUNT_OF(cases); i++) {
        struct input_plan *from = &fault->plan->inputs[i / COUNT_OF(cases)];
        const struct duplicate_case *item = &cases[i % COUNT_OF(cases)];
        ok = !suits(&duplicates->run, from, item) || send_case(duplicates, from, item, error);
    }
    return ok && edge_close(&duplicates->run, error);
}

const struct fault_kind fault_edge_duplicates = {
    .name = "edge_duplicates",
    .summary = "After the traffic, events come again: changed, corrected, elsewhere, much later, or after a "
               "restart.",
    .keys = keys,
    .size = sizeof(struct edge_duplicates),
    .order = ORDER_FOLLOWS,
    .crashes = true,
    .prepare = prepare,
    .fit = fit,
    .begin = edge_begin,
    .end = end,
    .release = edge_release,
};
