/* The search, against a made-up pipeline that fails when the script holds certain words. */
#include "shrink/minimize.h"

#include "shrink/ddmin.h"
#include "support/rows.h"

/* A shrink input is written a letter a step: a digit or a small letter is a send of that value, on partition
 * 0 if it is a digit and else on 1; `.` is a wait of 10 ms, `|` a sync and `K` a kill. A send of `9` does not
 * count.
 */
static struct shrink_input shrink_input_of(const char *letters)
{
    struct shrink_input input = {0};
    int64_t hold_ms = 0;
    for (const char *at = letters; *at != '\0'; at++) {
        struct shrink_step step = {*at == '.'   ? SHRINK_WAIT
                                   : *at == '|' ? SHRINK_SYNC
                                   : *at == 'K' ? SHRINK_KILL
                                                : SHRINK_SEND};
        if (step.kind == SHRINK_SEND) {
            step.record = (struct record){*at >= 'a', .timestamp_ms = TIME_NONE, .value = {at, 1}};
            step.partition = step.record.partition;
            step.event_time_ms = at - letters;
            step.counts = *at != '9';
        } else if (step.kind != SHRINK_SYNC) {
            input.action_count += hold_ms == 0;
            step.action = input.action_count;
            step.argument = 10;
        }
        hold_ms = step.kind == SHRINK_WAIT ? hold_ms + 10 : step.kind == SHRINK_SEND ? hold_ms : 0;
        input.longest_hold_ms = GREATER(input.longest_hold_ms, hold_ms);
        LIST_PUSH(input.steps, step);
    }
    return input;
}

/* Likewise, with a `.` for each 10 ms. */
static void outline(struct buffer *out, const struct trial_script *script)
{
    out->length = 0;
    for (struct span rest = buffer_span(&script->text); rest.length > 0;) {
        struct span line = span_after(span_split(&rest, '\n'), strlen("    - {"));
        for (long i = span_starts(line, "wait") ? strtol(line.data + 6, NULL, 10) / 10 : 0; i > 0; i--) {
            buffer_add_char(out, '.');
        }
        if (span_starts(line, "partition")) {
            buffer_add_char(out, line.data[line.length - 3]);
        }
        buffer_add_text(out, span_starts(line, "sync") ? "|" : span_starts(line, "crash") ? "K" : "");
    }
}

static const struct row {
    const char *name;
    const char *input;
    const char *needed; /* in this order, for it to fail */
    const char *lucky;  /* it also fails the first time that it is given just this; may be NULL */
    int trials;         /* that there is time for */
    const char *result;
    bool confirmed, minimal;
} rows[] = {
    {"two far apart", "012345678abcdefgh", "1g", NULL, 999, "1g", true, true},
    {"an event that counts is kept", "01923", "9", NULL, 999, "19", true, true},
    {"a hold that is not needed goes", "0|.1.2.3|a", "a", NULL, 999, "a", true, true},
    {"a hold is never subset in part", "0|.1.2.3|a", ".a", NULL, 999, "...a", true, true},
    {"what is left of a hold is stretched", ".1.2.3|a", "1.2a", NULL, 999, "...1|...2|...a", true, true},
    {"a crash keeps its events in flight", "0|12.K3", "2K", NULL, 999, "2.K", true, true},
    {"a subset that failed by luck is given up", "0123", "23", "3", 999, "23", true, true},
    {"one lucky trial does not remove a hold", "|..a", ".a", "a", 999, "..a", true, true},
    {"with no time the whole is confirmed", "0123", "3", NULL, 0, "0123", true, false},
    {"what never fails again is not confirmed", "01", "x", "1", 999, "1", false, true},
};

struct pretence {
    const struct row *row;
    int trials;
    bool spent_luck;
    struct buffer text;
};

static bool try(void *context, const struct trial_script *script, bool *fails, struct error *error)
{
    (void)error;
    struct pretence *pretence = context;
    const struct row *row = pretence->row;
    const char *needed = row->needed;
    outline(&pretence->text, script);
    for (const char *at = buffer_text(&pretence->text); *at != '\0'; at++) {
        needed += *at == *needed;
    }
    bool is_lucky =
        !pretence->spent_luck && row->lucky != NULL && span_is(buffer_span(&pretence->text), row->lucky);
    pretence->spent_luck |= is_lucky;
    pretence->trials++;
    *fails = *needed == '\0' || is_lucky;
    return true;
}

static bool has_time(void *context)
{
    const struct pretence *pretence = context;
    return pretence->trials < pretence->row->trials;
}

static void tell(void *context, const struct trial_script *smaller)
{
    (void)context;
    assert_true(smaller->can_pass);
}

static void check_row(void **state)
{
    const struct row *row = *state;
    struct pretence pretence = {row};
    struct shrink_input input = shrink_input_of(row->input);
    struct minimized result;
    struct error error;
    assert_ok(minimize_run(&result, &input, &(struct oracle){&pretence, try, try, has_time, tell}, &error),
              &error);
    outline(&pretence.text, &result.script);
    assert_string_equal(buffer_text(&pretence.text), row->result);
    assert_int_equal(result.confirmed, row->confirmed);
    assert_int_equal(result.minimal, row->minimal);
    trial_script_free(&result.script);
    buffer_free(&pretence.text);
    shrink_input_free(&input);
}

static enum ddmin_answer needs_three(void *context, const bool *kept, struct error *error)
{
    (void)error;
    ++*(int *)context;
    return kept[7] && kept[50000] && kept[99999] ? DDMIN_ENOUGH : DDMIN_TOO_FEW;
}

static void trials_grow_with_the_logarithm(void **state)
{
    (void)state;
    enum {
        COUNT = 100000
    };
    bool *kept = memory_new(COUNT, sizeof *kept);
    int trials = 0;
    int left = 0;
    struct error error;
    memset(kept, true, COUNT);
    assert_ok(ddmin_minimise(kept, COUNT, needs_three, &trials, &error), &error);
    for (size_t i = 0; i < COUNT; i++) {
        left += kept[i];
    }
    assert_true(left == 3 && kept[7] && kept[50000] && kept[99999]);
    /* Each of 18 lengths tries the halves of three runs, and of a remainder. */
    assert_in_range(trials, 18, 18 * 2 * 4);
    free(kept);
}

static void a_trailing_event_waits_for_other_partitions(void **state)
{
    (void)state;
    struct shrink_input input = shrink_input_of("01ab");
    struct trial_script script = {0};
    struct buffer text = {0};
    input.steps.items[2].event_time_ms = 0;
    trial_script_write(&script, (struct step_subset){&input, (bool[]){true, true, true, true}});
    outline(&text, &script);
    assert_string_equal(buffer_text(&text), "01|ab");
    buffer_free(&text);
    trial_script_free(&script);
    shrink_input_free(&input);
}

int main(void)
{
    return RUN_ROWS(rows, check_row) +
           RUN_TESTS(cmocka_unit_test(trials_grow_with_the_logarithm),
                     cmocka_unit_test(a_trailing_event_waits_for_other_partitions));
}
