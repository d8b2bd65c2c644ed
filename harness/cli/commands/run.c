#include "base/clock.h"
#include "base/text.h"
#include "cli/flags/shared.h"
#include "cli/output/dry_run.h"
#include "cli/output/run_table.h"

enum {
    SEEDS_MAX = 100000,
    JOBS_MAX = 256,
    SHARDS_MAX = 1000
};

static const struct flag run_flags[] = {
    {"--pipeline", "FILE", "the pipeline to drill, in place of each scenario's own"},
    {"--metric", "NAME", "drill and judge only this metric, with traffic to suit its window",
     .repeats = true},
    {"--seed", "N", "use this seed in place of each scenario's own"},
    {"--seeds", "N", "look for a failure: run each scenario with N seeds, counting up from its own"},
    {"--jobs", "N", "do up to N runs at once (default: 1; in the gate, as many as is safe)"},
    {"--shard", "K/N", "do only the Kth of N parts of the scenarios, for one of N CI jobs"},
    {"--fail-fast", NULL, "start no more runs once one has failed"},
    {"--list", NULL, "show which scenarios would be run, and which are left out and why"},
    {"--dry-run", NULL, "show what would be sent, and send nothing"},
    {0},
};

static bool read_shard(const char *text, struct suite_request *request, struct error *error)
{
    struct span count = span_of(text);
    struct span shard = span_split(&count, '/');
    return text == NULL ||
           (count.data != NULL && span_to_integer(shard, &request->shard) &&
            span_to_integer(count, &request->shard_count) && request->shard >= 1 &&
            request->shard <= request->shard_count && request->shard_count <= SHARDS_MAX) ||
           error_set(error, "--shard takes K/N, with K from 1 to N and N up to %d, such as 2/4, not '%s'",
                     SHARDS_MAX, text);
}

static bool read_request(struct invocation *invocation, struct suite_request *request, struct error *error)
{
    bool is_gate = invocation->operands.count == 0;
    if (is_gate && !invocation_has(invocation, "--pipeline")) {
        return error_set(error, "usage: paritydrill run --pipeline FILE, for the gate; or paritydrill run "
                                "SCENARIO... [FLAGS]; see paritydrill run --help");
    }
    invocation->workflow.metrics = invocation_texts(invocation, "--metric");
    *request = (struct suite_request){invocation->operands,
                                      SEED_OWN,
                                      .seeds = 1,
                                      .jobs = is_gate ? JOBS_AS_SAFE : 1,
                                      .names_runs_by_seed = invocation_has(invocation, "--seeds"),
                                      .stops_at_failure = invocation_has(invocation, "--fail-fast")};
    return read_shard(invocation_text(invocation, "--shard"), request, error) &&
           invocation_read(invocation, &(struct key){"--seed", read_integer, .most = INT64_MAX},
                           &request->seed, error) &&
           invocation_read(invocation, &(struct key){"--seeds", read_integer, .least = 1, .most = SEEDS_MAX},
                           &request->seeds, error) &&
           invocation_read(invocation, &(struct key){"--jobs", read_integer, .least = 1, .most = JOBS_MAX},
                           &request->jobs, error);
}

static void print_table(struct invocation *invocation, const struct suite_result *result)
{
    struct buffer text = {0};
    struct error error;
    run_table_write(&text, invocation, result);
    if (result->index_path != NULL) {
        buffer_add_text(&text, "All the reports: ");
        text_add_printable(&text, span_of(result->index_path));
        buffer_add_char(&text, '\n');
    }
    if (invocation->console.prints_json) {
        console_say("", invocation_has(invocation, "--quiet") ? span_of("") : buffer_span(&text));
    } else if (!console_print(buffer_span(&text), &error)) {
        invocation_fail(invocation, &error);
    }
    buffer_free(&text);
}

static bool print_list(struct invocation *invocation, const struct suite *suite, struct error *error)
{
    struct buffer text = {0};
    struct suite_result list = suite_list(suite);
    run_table_write_list(&text, &list, invocation->console.prints_json);
    return console_print_and_free(&text, error);
}

static bool run_suite(struct invocation *invocation, struct suite *suite, struct error *error)
{
    struct console *console = &invocation->console;
    bool has_seeds = invocation_has(invocation, "--seeds");
    bool is_gate = invocation->workflow.is_gate;
    bool is_several = suite_run_count(suite) > 1 || is_gate;
    /* The table sums several runs up, so less is said of each. */
    if (is_several && console->detail == DETAIL_VERDICT) {
        console->detail = DETAIL_NONE;
    } else if (is_several && (has_seeds || is_gate)) {
        console->detail = DETAIL_UNLESS_PASSED;
    }
    struct suite_result result;
    bool ok = suite_run(&result, suite, error);
    invocation->status = result.status;
    if ((is_several || has_seeds) && (result.finished > 0 || result.shortfall != NULL)) {
        print_table(invocation, &result);
    }
    return ok;
}

static bool run(struct invocation *invocation, struct error *error)
{
    struct suite_request request;
    struct suite *suite = NULL;
    bool ok = read_request(invocation, &request, error) &&
              suite_new(&suite, &invocation->workflow, &request, error) &&
              (invocation_has(invocation, "--list") ? print_list(invocation, suite, error)
               : invocation_has(invocation, "--dry-run")
                   ? suite_dry_run(suite, dry_run_print, &invocation->console, error)
                   : run_suite(invocation, suite, error));
    suite_free(suite);
    /* A signal between two drills ends the command as one within a drill does. */
    invocation->status = clock_signal() != 0 ? RUN_INTERRUPTED : invocation->status;
    return ok;
}

const struct command command_run = {
    .name = "run",
    .operands = "[SCENARIO...]",
    .most_operands = SIZE_MAX,
    .summary =
        "Drill a pipeline, and judge its results: with every stock scenario that applies (the gate), or with "
        "those named (files, folders or stock names).",
    .examples = "paritydrill run --pipeline my-job.yaml\n"
                "paritydrill run --pipeline my-job.yaml --shard 2/4 --fail-fast\n"
                "paritydrill run fault-recovery\n"
                "paritydrill run duplicate-burst --set pipeline.defect=no_dedup\n"
                "paritydrill run scenarios/ --pipeline my-job.yaml --jobs 4\n"
                "paritydrill run fault-recovery --pipeline my-job.yaml --seeds 20 --fail-fast",
    .flags = {run_flags, permission_flags, cluster_flags, override_flags, history_flags, output_flags,
              resource_flags},
    .run = run,
    .list_choices = find_scenarios_describe,
    .choices_title = "Stock scenarios",
};
