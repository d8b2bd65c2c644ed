#include "traffic/faults/random.h"

#include "traffic/draw.h"

enum {
    KINDS_MAX = 64,
    /* A drawn span has about this many events for each partition at least, so that it hits some. */
    EVENTS_LEAST = 40
};

struct random_fault {
    struct fault fault;
    int64_t count;
    const struct node *kinds;
    int64_t latest_ms; /* the last `at` that leaves a fault room to act */
    struct draw draw;
};

static bool has_key(const struct fault_kind *kind, const char *name)
{
    const struct key *key = kind->keys;
    while (key->name != NULL && strcmp(key->name, name) != 0) {
        key++;
    }
    return key->name != NULL;
}

static bool can_be_drawn(const struct fault_kind *kind)
{
    bool needs_options = false;
    for (const struct key *key = kind->keys; key->name != NULL; key++) {
        needs_options |= key->required;
    }
    return kind != &fault_random && has_key(kind, "at") && (kind->draw != NULL || !needs_options);
}

/* Writes the fault as a scenario would, and reads it back. */
static bool draw_fault(struct random_fault *random, const struct fault_kind *kind, struct fault **out,
                       struct reader *reader)
{
    struct plan_state *plan = random->fault.plan;
    struct draw *draw = &random->draw;
    int64_t window_ms = plan->setup->scenario->scale.window_ms;
    int64_t first_ms = GREATER(random->fault.at_ms, draw->least_ms);
    int64_t at_ms = draw_between(draw, LESSER(first_ms, random->latest_ms), random->latest_ms);
    struct node *item = NULL;
    draw->text.length = 0;
    buffer_printf(&draw->text, "%s: {", kind->name);
    draw_add_duration(draw, "at", at_ms);
    if (has_key(kind, "for")) {
        int64_t least_ms =
            GREATER(draw->least_ms, kind->needs_whole_window ? window_ms * 9 / 8 : window_ms / 8);
        draw_add_duration(draw, "for", draw_between(draw, least_ms, 2 * window_ms));
    }
    if (random->fault.from != NULL && has_key(kind, "input")) {
        buffer_printf(&draw->text, ", input: %s", random->fault.from->input->name);
    }
    if (kind->draw != NULL) {
        kind->draw(draw);
    }
    buffer_add_char(&draw->text, '}');
    const char *text = arena_text(reader->arena, buffer_span(&draw->text));
    if (!node_parse(&item, reader->arena, "random", span_of(text), reader->error) ||
        !fault_read(out, plan, item, reader)) {
        return false;
    }
    (*out)->drawn = strchr(text, '{');
    return true;
}

/* What was not asked for by name must not be refused on a running pipeline's topic. */
static bool is_usable(const struct random_fault *random, const struct fault *drawn)
{
    return !drawn->ended && (random->kinds != NULL || !drawn->irreversible ||
                             !pipeline_is_attached(drawn->plan->setup->pipeline));
}

static bool list_kinds(const struct random_fault *random, const struct fault_kind **kinds, size_t *count,
                       struct reader *reader)
{
    for (size_t i = 0; random->kinds == NULL && fault_kinds[i] != NULL; i++) {
        if (fault_kinds[i]->is_drawn) {
            kinds[(*count)++] = fault_kinds[i];
        }
    }
    for (const struct node *name = random->kinds != NULL ? keys_first(random->kinds) : NULL; name != NULL;
         name = keys_next(random->kinds, name)) {
        if (*count == KINDS_MAX) {
            return node_error(name, reader->error, "more than the limit of %d kinds", KINDS_MAX);
        }
        const struct fault_kind *kind = fault_read_kind(name, reader);
        if (kind == NULL) {
            return false;
        }
        if (!can_be_drawn(kind)) {
            return node_error(name, reader->error, "`%s` cannot be drawn; list it as a fault of its own",
                              kind->name);
        }
        kinds[(*count)++] = kind;
    }
    return true;
}

static void insert_by_time(struct fault **place, struct fault *fault)
{
    while (*place != NULL && (*place)->at_ms <= fault->at_ms) {
        place = &(*place)->next;
    }
    fault->next = *place;
    *place = fault;
}

static void set_bounds(struct random_fault *random)
{
    const struct plan_state *plan = random->fault.plan;
    const struct traffic *traffic = plan->traffic;
    int64_t span_ms = plan->end_ms - plan->start_ms;
    int64_t room_ms = LESSER(span_ms / 4, plan->setup->scenario->scale.window_ms * 5 / 4);
    int128 least_ms = (int128)span_ms * EVENTS_LEAST * plan_state_count_partitions(plan, NULL) /
                      GREATER(traffic->events, 1);
    random->draw.least_ms = GREATER((int64_t)LESSER(least_ms, span_ms / 4), 8);
    random->latest_ms =
        GREATER(random->fault.at_ms, LESSER(random->fault.at_ms + random->fault.for_ms,
                                            span_ms - GREATER(room_ms, random->draw.least_ms)));
}

bool random_draw(struct fault **fault, size_t place, struct reader *reader)
{
    struct random_fault *random = (struct random_fault *)*fault;
    const struct fault_kind *kinds[KINDS_MAX];
    size_t kind_count = 0;
    struct fault *first = NULL;
    const char *reason = "it names no kind";
    random->draw.random =
        random_seeded((uint64_t)random->fault.plan->setup->scenario->seed, SEED_STREAM_DRAWN_FAULTS + place);
    random->draw.plan = random->fault.plan;
    set_bounds(random);
    bool ok = list_kinds(random, kinds, &kind_count, reader);
    for (int64_t left = random->count; ok && left > 0 && kind_count > 0;) {
        size_t pick = random_below(&random->draw.random, kind_count);
        struct fault *drawn = NULL;
        ok = draw_fault(random, kinds[pick], &drawn, reader);
        if (ok && is_usable(random, drawn)) {
            insert_by_time(&first, drawn);
            left--;
        } else if (ok) {
            reason = drawn->ended ? drawn->note : reason;
            kinds[pick] = kinds[--kind_count];
        }
    }
    buffer_free(&random->draw.text);
    if (ok && first == NULL) {
        random->fault.ended = true;
        random->fault.note = arena_printf(reader->arena, "none of its kinds can apply: %s", reason);
    } else if (ok) {
        *fault = first;
    }
    return ok;
}

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    {"at", read_duration, offsetof(struct fault, at_ms), "the earliest that a drawn fault begins"},
    {"for", read_duration, offsetof(struct fault, for_ms),
     "the event time within which they begin; to near the end by default"},
    {"count", read_integer, offsetof(struct random_fault, count), "how many faults are drawn; 6 by default",
     .least = 1, .most = FAULTS_MAX},
    {"kinds", read_node, offsetof(struct random_fault, kinds), "the faults to draw from"},
    {0},
};

static void prepare(struct fault *fault)
{
    fault->for_ms = FOR_THE_REST;
    ((struct random_fault *)fault)->count = 6;
}

const struct fault_kind fault_random = {
    .name = "random",
    .summary = "Several faults, with their times and sizes drawn from the seed.",
    .keys = keys,
    .size = sizeof(struct random_fault),
    .prepare = prepare,
};
