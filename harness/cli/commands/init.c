#include "workflow/init.h"
#include "cli/flags/shared.h"

static const struct flag flags[] = {
    {"--events", "FILE", "a sample of events: JSON Lines, CSV, a Kafka dump...; - for standard input"},
    {"--topic", "NAME", "take the sample from this topic's newest records"},
    {"--results", "FILE", "a sample of the pipeline's rows, best from the same period"},
    {"--results-topic", "NAME", "take those rows from this topic"},
    {"--out", "DIR", "the folder for the files; the current one by default"},
    {"--name", "NAME", "the name of the contract, its metric and the pipeline"},
    {"--engine", "NAME", "the pipeline's preset, such as flink-sql or kafka-streams"},
    {"--id", "FIELD", "the field that names an event"},
    {"--time", "FIELD", "the field that holds the event time"},
    {"--group-by", "FIELD", "a field to group by", .repeats = true},
    {"--window", "DURATION", "the size of a window"},
    ENCODING_FLAG,
    {"--avsc", "FILE", "the events' Avro schema, then any that it refers to", .repeats = true},
    {"--proto", "FILE", "the events' Protobuf schema: a .proto file or a descriptor set"},
    {"--message", "NAME", "the full name of their Protobuf message, if the schema has several"},
    {"--registry", "URL", "the schema registry of an Avro or Protobuf sample"},
    {"--subject", "NAME", "take the events' schema from this subject of the registry"},
    {0},
};

static bool read_options(struct invocation *invocation, struct draft_options *options, struct error *error)
{
    *options = (struct draft_options){.name = "totals",
                                      .registry = invocation_text(invocation, "--registry"),
                                      .id = invocation_text(invocation, "--id"),
                                      .time = invocation_text(invocation, "--time"),
                                      .group_by = invocation_texts(invocation, "--group-by")};
    int samples = invocation_has(invocation, "--events") + invocation_has(invocation, "--topic");
    int schemas = invocation_has(invocation, "--avsc") + invocation_has(invocation, "--proto") +
                  invocation_has(invocation, "--subject");
    if (schemas > 1) {
        return error_set(error, "give only one of --avsc, --proto and --subject");
    }
    if (samples > 1 || samples + schemas == 0) {
        return error_set(error, "give a sample of events, with either --events FILE or --topic NAME, or "
                                "their schema with --avsc, --proto or --subject");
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
              invocation_read(invocation, &(struct key){"--name", read_name}, &options->name, error) &&
              invocation_read(invocation, &(struct key){"--window", read_duration, .least = 1},
                              &options->window_ms, error);
    options->engine = engines[engine].name;
    free(names.items);
    return ok;
}

static bool run(struct invocation *invocation, struct error *error)
{
    struct init_result result;
    bool is_protobuf = invocation_has(invocation, "--proto");
    struct init_request request = {
        .events = {invocation_text(invocation, "--events"), invocation_text(invocation, "--topic")},
        .results = {invocation_text(invocation, "--results"), invocation_text(invocation, "--results-topic")},
        .format = is_protobuf ? &wire_format_protobuf : &wire_format_avro,
        .schema_paths = invocation_texts(invocation, is_protobuf ? "--proto" : "--avsc"),
        .message = invocation_text(invocation, "--message"),
        .subject = invocation_text(invocation, "--subject")};
    return read_options(invocation, &request.options, error) &&
           init_run(&result, &invocation->workflow, &request, error) &&
           console_print(
               span_of(arena_printf(
                   &invocation->arena,
                   "Wrote %s and %s.\n\n%s%s\nCheck the guesses in the contract, fill in `command:` in "
                   "the pipeline file, and then:\n\n    paritydrill run fault-recovery --pipeline %s\n",
                   result.contract_path, result.pipeline_path,
                   result.is_doubtful
                       ? "WARNING: the draft does not reproduce the sample. Do not rely on it as it is.\n"
                       : "",
                   result.outcome, result.pipeline_path)),
               error);
}

const struct command command_init = {
    .name = "init",
    .operands = "(--events FILE | --topic NAME | --avsc FILE | --proto FILE)",
    .summary = "Write a first contract and pipeline file, from a sample of your events.",
    .examples = "paritydrill init --events events.jsonl --results rows.csv --out drill\n"
                "paritydrill init --topic orders --bootstrap kafka:9092 --engine flink-sql --window 5m\n"
                "paritydrill init --avsc order.avsc --group-by country",
    .flags = {flags, cluster_flags},
    .run = run,
};
