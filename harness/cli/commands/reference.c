#include <ctype.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/command.h"
#include "kafka/config/oauth_settings.h"
#include "reference/service.h"

enum {
    ATTACHMENTS_BYTES_MAX = 1 << 30
};

static const struct flag flags[] = {
    {"--defect", "NAME",
     "plant a bug, such as no_dedup, drop_late or commit_early; docs/reference-pipeline.md lists them"},
    {0},
};

/* NULL if it is unset or empty. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

static bool require(const char *name, const char **value, struct error *error)
{
    *value = variable(name);
    return *value != NULL ||
           error_set(error, "%s is not set; `paritydrill run` sets it for the pipeline that it starts", name);
}

static bool load_contract(struct setup **out, struct invocation *invocation, struct error *error)
{
    struct attachments attachments = {0};
    struct buffer packed = {0};
    struct setup_request request = {.attachments = &attachments};
    const char *attachments_path = variable("PARITYDRILL_LIBRARY");
    const char *path =
        invocation->operands.count > 0 ? invocation->operands.items[0] : variable("PARITYDRILL_CONTRACT");
    if (path == NULL) {
        return error_set(error, "name a contract, or set PARITYDRILL_CONTRACT");
    }
    request.sources[DOCUMENT_CONTRACT].path = path;
    bool ok = attachments_path == NULL || file_read(&packed, attachments_path, ATTACHMENTS_BYTES_MAX, error);
    if (ok) {
        attachments_unpack(&attachments, buffer_span(&packed));
        ok = setup_load(out, &request, error);
    }
    attachments_free(&attachments);
    buffer_free(&packed);
    return ok;
}

/* A drill that starts us has left the queries out. If there is nothing else, they stay, to be refused. */
static const struct contract *without_queries(const struct contract *whole, struct arena *arena)
{
    struct contract *contract = contract_copy(whole, arena);
    contract->metric_count = 0;
    for (size_t i = 0; i < whole->metric_count; i++) {
        if (whole->metrics[i].query == NULL) {
            contract->metrics[contract->metric_count++] = contract->metrics[i];
        } else {
            printf("the built-in pipeline cannot compute the metric %s\n", whole->metrics[i].name);
        }
    }
    return contract->metric_count > 0 ? contract : whole;
}

static bool read_results_topics(struct service_options *options, struct error *error)
{
    static const char SHARED[] = "PARITYDRILL_RESULTS_TOPIC";
    struct buffer name = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < options->contract->metric_count; i++) {
        name.length = 0;
        buffer_printf(&name, "%s_", SHARED);
        for (const char *at = options->contract->metrics[i].name; *at != '\0'; at++) {
            buffer_add_char(&name, (char)(isalnum((unsigned char)*at) ? toupper((unsigned char)*at) : '_'));
        }
        options->results_topics[i] = variable(buffer_text(&name));
        ok = options->results_topics[i] != NULL || require(SHARED, &options->results_topics[i], error);
    }
    buffer_free(&name);
    return ok;
}

static bool read_environment(struct service_options *options, struct error *error)
{
    const char *idle_timeout = variable("PARITYDRILL_IDLE_TIMEOUT_MS");
    if (idle_timeout != NULL && (!span_to_integer(span_of(idle_timeout), &options->idle_timeout_ms) ||
                                 options->idle_timeout_ms < 0)) {
        return error_set(error, "PARITYDRILL_IDLE_TIMEOUT_MS must be a count of milliseconds, not '%s'",
                         idle_timeout);
    }
    options->dead_letter_topic = variable("PARITYDRILL_DEAD_LETTER_TOPIC");
    options->late_topic = variable("PARITYDRILL_LATE_TOPIC");
    options->state_folder = variable("PARITYDRILL_STATE_DIR");
    /* The embedded cluster takes 3 s to admit a member, which is longer than most runs on it. */
    options->joins_group = !span_is(span_of(variable("PARITYDRILL_CLUSTER")), "embedded");
    return require("PARITYDRILL_INPUT_TOPIC", &options->input_topic, error) &&
           require("PARITYDRILL_GROUP", &options->group, error) && read_results_topics(options, error);
}

static bool run(struct invocation *invocation, struct error *error)
{
    static const struct key defect = {"--defect", read_choice, .choices = defect_names};
    struct setup *setup = NULL;
    struct settings settings = {0};
    struct service_options options = {.settings = &settings, .log = stdout};
    bool ok = invocation_read(invocation, &defect, &options.defect, error) &&
              load_contract(&setup, invocation, error);
    if (ok) {
        options.contract = without_queries(setup->contract, &setup->arena);
        ok = settings_add_environment(&settings, error) && oauth_prepare(&settings, error) &&
             read_environment(&options, error);
    }
    if (ok) {
        clock_catch_signals();
        service_run(&options, error);
    }
    settings_free(&settings);
    setup_free(setup);
    if (ok && clock_signal() == 0 && error->kind == ERROR_INPUT) {
        /* Once it runs, bad input is a record that killed it, and no mistake of usage. */
        invocation->status = RUN_FAILED;
    }
    return ok && clock_signal() != 0;
}

const struct command command_reference = {
    .name = "reference",
    .operands = "[CONTRACT]",
    .most_operands = 1,
    .summary = "Run the built-in stream processor, on the topics that the environment names.",
    .examples = "paritydrill reference fixtures/receipts/contract.yaml --defect no_dedup",
    .flags = {flags},
    .run = run,
};
