#include "report/recurrence.h"

#include "base/text.h"
#include "checks/recurrence.h"
#include "codec/json_write.h"

enum {
    TURNS_MAX = 10000,
    PLACES_SHOWN = 3
};

static const struct claim *subject_of(const struct turn *turn)
{
    return turn->before != NULL ? turn->before : turn->after;
}

static void write_turn(struct buffer *out, const struct turn *turn)
{
    const struct claim *claim = subject_of(turn);
    json_open(out, NULL, '{');
    json_put_text(out, "fate", fate_names[turn->fate]);
    json_put_text(out, "check", claim->check);
    json_put_text(out, "metric", claim->metric[0] != '\0' ? claim->metric : NULL);
    json_put_time(out, "window_start", claim->start_ms);
    json_put(out, "group");
    buffer_add_text(out, claim->group.data != NULL ? "{" : "null");
    for (struct unpacker in = unpacker_of(claim->group); unpacker_more(&in);) {
        json_put_span(out, NULL, unpack_span(&in));
        buffer_add_char(out, ':');
        json_write_string(out, unpack_span(&in));
    }
    buffer_add_text(out, claim->group.data != NULL ? "}" : "");
    json_put_text(out, "severity", severity_names[claim->severity]);
    json_put_text(out, "cause", claim->cause);
    json_put_boolean(out, "same_events", turn_has_same_events(turn));
    json_put_text(out, "reason", turn->reason);
    buffer_add_char(out, '}');
}

void recurrence_json(struct buffer *out, const struct judgement *judgement)
{
    if (judgement->recurrence == NULL) {
        return;
    }
    const struct contrast *contrast = &judgement->recurrence->contrast;
    json_put_text(out, "replay", fate_names[contrast->outcome]);
    json_open(out, "replay_findings", '[');
    for (size_t i = 0; i < contrast->turns.count && i < TURNS_MAX; i++) {
        write_turn(out, &contrast->turns.items[i]);
    }
    buffer_add_char(out, ']');
}

static bool are_of_one_bug(const struct turn *a, const struct turn *b)
{
    const struct claim *left = subject_of(a);
    const struct claim *right = subject_of(b);
    return (a->before == NULL) == (b->before == NULL) && left->severity == right->severity &&
           strcmp(left->cause, right->cause) == 0 && strcmp(left->metric, right->metric) == 0;
}

static void write_place(struct buffer *out, const struct turn *turn)
{
    const struct claim *claim = subject_of(turn);
    if (claim->start_ms == TIME_NONE && turn->reason == NULL) {
        return;
    }
    buffer_add_text(out, "\n   ");
    if (claim->start_ms != TIME_NONE) {
        buffer_add_char(out, ' ');
        calendar_write(out, claim->start_ms, false);
    }
    for (struct unpacker in = unpacker_of(claim->group); unpacker_more(&in);) {
        buffer_add_char(out, ' ');
        text_add_printable(out, unpack_span(&in));
        struct span value = unpack_span(&in);
        buffer_add_char(out, '=');
        text_add_printable(out, value.data != NULL ? value : span_of("(null)"));
    }
    if (turn->reason != NULL) {
        buffer_printf(out, "%s %s", claim->start_ms != TIME_NONE ? ":" : "", turn->reason);
    }
}

static void write_bug(struct buffer *out, const struct turn *turns, size_t count, enum fate fate,
                      bool in_full)
{
    const struct claim *claim = subject_of(turns);
    long long total = 0;
    for (size_t i = 0; i < count; i++) {
        total += turns[i].fate == fate;
    }
    if (total == 0) {
        return;
    }
    buffer_printf(out, "\n  %s: %s (%s)%s%s, %lld finding%s", fate_names[fate], claim->cause,
                  severity_names[claim->severity], claim->metric[0] != '\0' ? " in " : "", claim->metric,
                  total, text_plural(total));
    for (size_t i = 0, shown = 0; in_full && i < count && shown < PLACES_SHOWN; i++) {
        if (turns[i].fate == fate) {
            write_place(out, &turns[i]);
            shown++;
        }
    }
}

void recurrence_text(struct buffer *out, const struct judgement *judgement)
{
    static const char *const headlines[] = {"REPRODUCED", "GONE", "CHANGED", "NOT SETTLED"};
    if (judgement->recurrence == NULL) {
        return;
    }
    const struct contrast *contrast = &judgement->recurrence->contrast;
    const struct turn *turns = contrast->turns.items;
    buffer_printf(out, "\n%s: %s", headlines[contrast->outcome], contrast->summary);
    for (size_t first = 0, end = 0; first < contrast->turns.count; first = end) {
        while (end < contrast->turns.count && are_of_one_bug(&turns[first], &turns[end])) {
            end++;
        }
        for (enum fate fate = 0; fate < FATE_COUNT; fate++) {
            write_bug(out, &turns[first], end - first, fate,
                      fate > FATE_GONE || contrast->outcome > FATE_GONE);
        }
    }
}
