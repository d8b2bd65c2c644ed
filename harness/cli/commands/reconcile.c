#include "workflow/reconcile.h"
#include "base/text.h"
#include "cli/commands/reconcile_loop.h"
#include "cli/flags/shared.h"

static const struct flag flags[] = {
    {"--events", "[INPUT=]FILE", "the events, in place of the input topics; - for standard input",
     .repeats = true},
    {"--results", "[METRIC=]FILE", "the published rows, in place of the results topics", .repeats = true},
    {"--baseline", "[METRIC=]FILE", "your own batch figures, to be judged beside the stream's",
     .repeats = true},
    {"--no-events", NULL,
     "read no events, even with a cluster at hand: the baseline gives the expected figures"},
    {"--late", "FILE", "a dump of the late topic"},
    {"--dead-letters", "FILE", "a dump of the dead-letter topic"},
    {"--aborted", "[INPUT=]FILE", "input records of aborted transactions, which may explain a difference",
     .repeats = true},
    {"--complete", NULL, "the input is whole: judge open and partial windows too"},
    {0},
};

/* The same command, without the flags that choose events or windows. Settings of -X are left out, since they
 * may be secrets. */
static const char *command_with_events(struct invocation *invocation)
{
    static const char *const kept[] = {
        "--results", "--baseline", "--bootstrap",    "--cluster",   "-F",         "--set",
        "--sample",  "--dates",    "--decimal-mark", "--backslash", "--encoding", "--complete"};
    struct buffer command = {0};
    buffer_add_text(&command, "paritydrill reconcile");
    text_add_shell_word(&command, invocation->operands.items[0]);
    for (size_t i = 0; i < invocation->flags.count; i++) {
        const struct given_flag *flag = &invocation->flags.items[i];
        for (size_t j = 0; j < COUNT_OF(kept); j++) {
            if (strcmp(flag->name, kept[j]) == 0) {
                text_add_shell_word(&command, flag->name);
                if (!flag->is_switch) {
                    text_add_shell_word(&command, flag->value);
                }
            }
        }
    }
    const char *text = arena_text(&invocation->arena, buffer_span(&command));
    buffer_free(&command);
    return text;
}

static bool check_standard_input(const struct invocation *invocation, struct error *error)
{
    int readers = strcmp(invocation->operands.items[0], "-") == 0;
    for (size_t i = 0; i < invocation->flags.count; i++) {
        const char *value = invocation->flags.items[i].value;
        readers += strcmp(strrchr(value, '=') != NULL ? strrchr(value, '=') + 1 : value, "-") == 0;
    }
    if (readers > 0 && invocation_has(invocation, "--every")) {
        return error_set(error, "--every reads its files again and again, so none can be standard input (-)");
    }
    return readers < 2 || error_set(error, "only one file can be standard input (-)");
}

static bool run(struct invocation *invocation, struct error *error)
{
    struct reconcile_request request = {
        .pipeline_path = invocation->operands.items[0],
        .events = invocation_texts(invocation, "--events"),
        .aborted = invocation_texts(invocation, "--aborted"),
        .late = invocation_text(invocation, "--late"),
        .dead_letters = invocation_text(invocation, "--dead-letters"),
        .results = invocation_texts(invocation, "--results"),
        .baselines = invocation_texts(invocation, "--baseline"),
        .skips_events = invocation_has(invocation, "--no-events"),
        .is_complete = invocation_has(invocation, "--complete"),
        .selection = selection_flags_read(invocation),
        .command_with_events = command_with_events(invocation),
    };
    return check_standard_input(invocation, error) && table_flags_read(invocation, &request.hints, error) &&
           reconcile_loop_run(invocation, &request, error);
}

const struct command command_reconcile = {
    .name = "reconcile",
    .operands = "PIPELINE",
    .least_operands = 1,
    .most_operands = 1,
    .summary =
        "Compare published results with the expected figures, from files or live topics, and explain each "
        "difference.",
    .examples =
        "paritydrill reconcile pipeline.yaml --events events.jsonl --results results.csv\n"
        "paritydrill reconcile pipeline.yaml --bootstrap kafka:9092 --since 24h\n"
        "paritydrill reconcile pipeline.yaml --bootstrap kafka:9092 --since last --history history.db "
        "--every 5m\n"
        "paritydrill reconcile pipeline.yaml --events day.jsonl.zst --results rows.jsonl --baseline "
        "finance.csv",
    .flags = {flags, selection_flags, continuous_flags, table_flags, cluster_flags, resource_flags,
              override_flags, history_flags, output_flags},
    .run = run,
};
