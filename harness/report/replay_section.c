#include "report/replay_section.h"

#include "base/local_time.h"
#include "base/text.h"
#include "judge/diff/replay_outcome.h"
#include "wire/json/write.h"

enum {
    CHANGES_MAX = 10000,
    PLACES_SHOWN = 3
};

static const struct saved_finding *finding_of(const struct finding_change *change)
{
    return change->before != NULL ? change->before : change->after;
}

static void write_change(struct buffer *out, const struct finding_change *change)
{
    const struct saved_finding *saved = finding_of(change);
    json_open(out, NULL, '{');
    json_put_text(out, "fate", fate_names[change->fate]);
    json_put_text(out, "check", saved->check);
    json_put_text(out, "metric", saved->metric[0] != '\0' ? saved->metric : NULL);
    json_put_time(out, "window_start", saved->start_ms);
    json_put(out, "group");
    buffer_add_text(out, saved->group.data != NULL ? "{" : "null");
    for (struct unpacker in = unpacker_of(saved->group); unpacker_more(&in);) {
        json_put_span(out, NULL, unpack_span(&in));
        buffer_add_char(out, ':');
        json_write_string(out, unpack_span(&in));
    }
    buffer_add_text(out, saved->group.data != NULL ? "}" : "");
    json_put_text(out, "severity", severity_names[saved->severity]);
    json_put_text(out, "cause", saved->cause);
    json_put_boolean(out, "same_events", finding_change_has_same_events(change));
    json_put_text(out, "reason", change->reason);
    buffer_add_char(out, '}');
}

void replay_outcome_json(struct buffer *out, const struct judgement *judgement)
{
    if (judgement->replay_outcome == NULL) {
        return;
    }
    const struct findings_diff *diff = &judgement->replay_outcome->diff;
    json_put_text(out, "replay", fate_names[diff->outcome]);
    json_open(out, "replay_findings", '[');
    for (size_t i = 0; i < diff->changes.count && i < CHANGES_MAX; i++) {
        write_change(out, &diff->changes.items[i]);
    }
    buffer_add_char(out, ']');
}

static bool are_of_one_bug(const struct finding_change *a, const struct finding_change *b)
{
    const struct saved_finding *left = finding_of(a);
    const struct saved_finding *right = finding_of(b);
    return (a->before == NULL) == (b->before == NULL) && left->severity == right->severity &&
           strcmp(left->cause, right->cause) == 0 && strcmp(left->metric, right->metric) == 0;
}

static void write_place(struct buffer *out, const struct contract *contract,
                        const struct finding_change *change)
{
    const struct saved_finding *saved = finding_of(change);
    bool has_place = saved->start_ms != TIME_NONE || saved->group.length > 0;
    if (!has_place && change->reason == NULL) {
        return;
    }
    buffer_add_text(out, "\n   ");
    if (saved->start_ms != TIME_NONE) {
        buffer_add_char(out, ' ');
        int metric = contract_find_metric(contract, span_of(saved->metric));
        local_time_write(out, metric >= 0 ? contract->metrics[metric].grid.zone : NULL, saved->start_ms);
    }
    for (struct unpacker in = unpacker_of(saved->group); unpacker_more(&in);) {
        buffer_add_char(out, ' ');
        text_add_printable(out, unpack_span(&in));
        struct span value = unpack_span(&in);
        buffer_add_char(out, '=');
        text_add_printable(out, value.data != NULL ? value : span_of("(null)"));
    }
    if (change->reason != NULL) {
        buffer_printf(out, "%s %s", has_place ? ":" : "", change->reason);
    }
}

static void write_bug(struct buffer *out, const struct contract *contract,
                      const struct finding_change *changes, size_t count, enum fate fate, bool in_full)
{
    const struct saved_finding *saved = finding_of(changes);
    long long total = 0;
    for (size_t i = 0; i < count; i++) {
        total += changes[i].fate == fate;
    }
    if (total == 0) {
        return;
    }
    buffer_printf(out, "\n  %s: %s (%s)%s%s, %lld finding%s", fate_names[fate], saved->cause,
                  severity_names[saved->severity], saved->metric[0] != '\0' ? " in " : "", saved->metric,
                  total, text_plural(total));
    for (size_t i = 0, shown = 0; in_full && i < count && shown < PLACES_SHOWN; i++) {
        if (changes[i].fate == fate) {
            write_place(out, contract, &changes[i]);
            shown++;
        }
    }
}

void replay_outcome_text(struct buffer *out, const struct judgement *judgement)
{
    static const char *const headlines[] = {"REPRODUCED", "GONE", "CHANGED", "NOT SETTLED"};
    if (judgement->replay_outcome == NULL) {
        return;
    }
    const struct findings_diff *diff = &judgement->replay_outcome->diff;
    const struct finding_change *changes = diff->changes.items;
    buffer_printf(out, "\n%s: %s", headlines[diff->outcome], diff->summary);
    for (size_t first = 0, end = 0; first < diff->changes.count; first = end) {
        while (end < diff->changes.count && are_of_one_bug(&changes[first], &changes[end])) {
            end++;
        }
        for (enum fate fate = 0; fate < FATE_COUNT; fate++) {
            write_bug(out, judgement->analysis->contract, &changes[first], end - first, fate,
                      fate > FATE_GONE || diff->outcome > FATE_GONE);
        }
    }
}
