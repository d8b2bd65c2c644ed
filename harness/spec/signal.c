#include "spec/signal.h"

#include <inttypes.h>

#define THRESHOLD(member) offsetof(struct threshold, member)

const char *const signal_names[] = {
    "producer_to_broker", "consumer_backlog", "watermark",       "publication",
    "late_corrections",   "dead_letters",     "rejected_schema", NULL};

static bool read_above(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct threshold *threshold = target;
    /* A bare number is of the signal's own unit, as in a report. */
    if (signal_is_duration(threshold->signal) && !span_to_integer(node->text, &threshold->above)) {
        return read_duration(reader, node, key, &threshold->above);
    }
    return read_integer(reader, node, key, &threshold->above);
}

const struct key threshold_keys[] = {
    {"above", read_above, 0, "the count or duration past which it fires", .required = true,
     .most = INT64_C(1) << 48},
    {"for", read_duration, THRESHOLD(for_ms), "how long the signal must stay above"},
    {"within", read_duration, THRESHOLD(within_ms), "the span over which a count is taken; 5m by default",
     .least = 1},
    {0},
};

static bool read_member(struct reader *reader, const struct node *member, struct threshold *threshold)
{
    if (!read_choice(reader, member->name, &(struct key){.name = "signal", .choices = signal_names},
                     &threshold->signal) ||
        !keys_read(reader, member, threshold_keys, threshold)) {
        return false;
    }
    if (threshold->signal >= LAG_COUNT) {
        threshold->within_ms = threshold->within_ms > 0 ? threshold->within_ms : 5 * MINUTE_MS;
        return true;
    }
    return threshold->within_ms == 0 ||
           node_error(member, reader->error, "%s is a level, not a count, so it takes `for` and no `within`",
                      signal_names[threshold->signal]);
}

bool read_threshold(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    if (node->kind != NODE_MAP || node->count != 1) {
        return node_error(node, reader->error,
                          "%s needs one signal, as in {consumer_backlog: {above: 50000}}", key->name);
    }
    return read_member(reader, node->first, target);
}

bool read_thresholds(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct threshold_list *list = target;
    if (node->kind != NODE_MAP) {
        return node_error(node, reader->error, "%s needs signals, as in {consumer_backlog: {above: 50000}}",
                          key->name);
    }
    list->items = arena_new(reader->arena, node->count, sizeof *list->items);
    for (const struct node *member = node->first; member != NULL; member = member->next) {
        if (member->kind != NODE_NULL && !read_member(reader, member, &list->items[list->count++])) {
            return false;
        }
    }
    return true;
}

const char *signal_value_text(struct arena *arena, enum signal signal, int64_t value)
{
    return signal_is_duration(signal) ? calendar_duration_text(arena, value)
                                      : arena_printf(arena, "%" PRId64, value);
}

const char *threshold_text(struct arena *arena, const struct threshold *threshold)
{
    const char *text = arena_printf(arena, "%s above %s", signal_names[threshold->signal],
                                    signal_value_text(arena, threshold->signal, threshold->above));
    if (threshold->within_ms > 0) {
        text = arena_printf(arena, "%s within %s", text, calendar_duration_text(arena, threshold->within_ms));
    }
    return threshold->for_ms > 0
               ? arena_printf(arena, "%s for %s", text, calendar_duration_text(arena, threshold->for_ms))
               : text;
}
