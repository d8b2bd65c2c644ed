#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/connection.h"
#include "infer/compose.h"

static const struct flag flags[] = {
    {"--events", "FILE", "a sample of events: JSON Lines, CSV, a Kafka dump...; - for standard input"},
    {"--topic", "NAME", "take the sample from this topic's newest records"},
    {"--results", "FILE", "a sample of the job's rows, best of the same period"},
    {"--results-topic", "NAME", "take those rows from this topic"},
    {"--out", "DIR", "the folder for the two files; the present one by default"},
    {"--name", "NAME", "the name of the contract, its metric and the pipeline"},
    {"--engine", "NAME", "the pipeline's preset, such as flink-sql or kafka-streams"},
    {"--id", "FIELD", "the field that names an event"},
    {"--time", "FIELD", "the field that holds the event time"},
    {"--group-by", "FIELD", "a field to group by", .repeats = true},
    {"--window", "DURATION", "the size of a window"},
    {0},
};

struct product {
    const char *path;
    struct buffer text;
};

static bool read_wishes(struct invocation *invocation, struct wishes *wishes, struct error *error)
{
    *wishes = (struct wishes){.name = "totals",
                              .id = invocation_text(invocation, "--id"),
                              .time = invocation_text(invocation, "--time"),
                              .group_by = invocation_texts(invocation, "--group-by")};
    if (invocation_has(invocation, "--events") == invocation_has(invocation, "--topic")) {
        return error_set(error, "give a sample of events, with either --events FILE or --topic NAME");
    }
    if (invocation_has(invocation, "--results") && invocation_has(invocation, "--results-topic")) {
        return error_set(error, "give --results or --results-topic, not both");
    }
    LIST(const char *) names = {0};
    for (const struct engine *engine = engines; engine->name != NULL; engine++) {
        LIST_PUSH(names, engine->name);
    }
    LIST_PUSH(names, NULL);
    int engine = 0;
    bool ok = invocation_read(invocation, &(struct key){"--engine", read_choice, .choices = names.items},
                              &engine, error) &&
              invocation_read(invocation, &(struct key){"--name", read_name}, &wishes->name, error) &&
              invocation_read(invocation, &(struct key){"--window", read_duration, .least = 1},
                              &wishes->window_ms, error);
    wishes->engine = engines[engine].name;
    free(names.items);
    return ok;
}

static bool read_sample(struct invocation *invocation, const char *file_flag, const char *topic_flag,
                        struct sample *sample, struct error *error)
{
    const char *path = invocation_text(invocation, file_flag);
    const char *topic = invocation_text(invocation, topic_flag);
    if (path != NULL) {
        return sample_read_file(sample, path, error) &&
               sample_finish(sample, strcmp(path, "-") == 0 ? "standard input" : path, error);
    }
    return topic == NULL ||
           (connection_sample(invocation, topic, SAMPLE_RECORDS_MAX, sample_sink(sample), error) &&
            sample_finish(sample, arena_printf(&invocation->arena, "the topic %s", topic), error));
}

static bool check_absent(const struct product *product, struct error *error)
{
    return !file_exists(product->path) ||
           error_set(error, "%s exists, and is never overwritten; move it, or pass another --out",
                     product->path);
}

static bool check_valid(struct product *contract, struct product *pipeline, struct error *error)
{
    struct setup *setup = NULL;
    struct setup_request request = {
        .sources[DOCUMENT_PIPELINE] = {pipeline->path, buffer_text(&pipeline->text)},
        .sources[DOCUMENT_CONTRACT] = {contract->path, buffer_text(&contract->text)}};
    bool ok = setup_load(&setup, &request, error) ||
              error_prefix(error, "nothing is written, since what was guessed is not valid");
    setup_free(setup);
    return ok;
}

/* Exclusive creation also keeps a file that appeared while the sample was read. */
static bool create(struct product *product, struct error *error)
{
    FILE *file = fopen(product->path, "wxe");
    if (file == NULL) {
        return error_environment(error, "cannot create %s: %s", product->path, strerror(errno));
    }
    bool ok = fputs(buffer_text(&product->text), file) >= 0;
    if (fclose(file) != 0 || !ok) {
        ok = error_environment(error, "cannot write %s: %s", product->path, strerror(errno));
        (void)remove(product->path);
    }
    return ok;
}

static bool create_both(struct product *contract, struct product *pipeline, struct error *error)
{
    if (!create(contract, error)) {
        return false;
    }
    bool ok = create(pipeline, error);
    if (!ok) {
        (void)remove(contract->path);
    }
    return ok;
}

static bool tell(struct invocation *invocation, const struct draft *draft, const char *contract,
                 const char *pipeline, struct error *error)
{
    struct arena *arena = &invocation->arena;
    if (draft->events->unreadable > 0) {
        command_say("note: ", span_of(arena_printf(arena, "%zu of the sample's records are not JSON objects",
                                                   draft->events->unreadable)));
    }
    if (draft->unplaced.length > 0) {
        command_say("note: ",
                    span_of(arena_printf(arena, "these columns of the results were not worked out: %.*s",
                                         SPAN_ARGS(buffer_span(&draft->unplaced)))));
    }
    return command_print(
        span_of(arena_printf(arena,
                             "Wrote %s and %s.\nCheck the guesses in the first, fill in `command:` in "
                             "the second, and then:\n\n    paritydrill run fault-recovery --pipeline %s\n",
                             contract, pipeline, pipeline)),
        error);
}

static int run(struct invocation *invocation)
{
    struct error error;
    struct arena *arena = &invocation->arena;
    const char *folder = invocation_has(invocation, "--out") ? invocation_text(invocation, "--out") : ".";
    struct product contract = {file_join(arena, folder, COMPOSED_CONTRACT)};
    struct product pipeline = {file_join(arena, folder, COMPOSED_PIPELINE)};
    struct wishes wishes;
    struct sample events = {0};
    struct sample results = {0};
    clock_catch_signals();
    bool ok = read_wishes(invocation, &wishes, &error) && check_absent(&contract, &error) &&
              check_absent(&pipeline, &error) &&
              read_sample(invocation, "--events", "--topic", &events, &error) &&
              read_sample(invocation, "--results", "--results-topic", &results, &error);
    struct draft draft = {&wishes, &events, results.records > 0 ? &results : NULL};
    ok = ok && draft_guess(&draft, &error);
    if (ok) {
        compose_contract(&contract.text, &draft);
        compose_pipeline(&pipeline.text, &draft);
    }
    ok = ok && check_valid(&contract, &pipeline, &error) && file_make_folder(folder, &error) &&
         create_both(&contract, &pipeline, &error) &&
         tell(invocation, &draft, contract.path, pipeline.path, &error);
    buffer_free(&contract.text);
    buffer_free(&pipeline.text);
    draft_free(&draft);
    sample_free(&events);
    sample_free(&results);
    return ok ? EXIT_PASS : command_fail(&error);
}

const struct command command_init = {
    .name = "init",
    .operands = "(--events FILE | --topic NAME)",
    .summary = "Write a first contract and pipeline file, from a sample of your events.",
    .examples = "paritydrill init --events events.jsonl --results rows.csv --out drill\n"
                "paritydrill init --topic orders --bootstrap kafka:9092 --engine flink-sql --window 5m",
    .flags = {flags, connection_flags},
    .run = run,
};
