#include "cli/flags/shared.h"
#include "events/decoders.h"
#include "judge/expectation.h"
#include "poll/poller.h"
#include "workflow/gate.h"

static const struct flag flags[] = {
    {"--pipeline", "FILE", "the pipeline that scenarios are checked against, in place of their own"},
    {0},
};

static bool check_lookups(const struct contract *contract, struct error *error)
{
    struct event_decoders decoders = {contract};
    bool ok = event_decoders_open(&decoders, error);
    event_decoders_release(&decoders);
    return ok;
}

static bool validate(struct invocation *invocation, const char *path, struct error *error)
{
    enum document document = DOCUMENT_SCENARIO;
    struct setup_request request = workflow_setup_request(&invocation->workflow);
    if (!setup_classify(path, request.encoding, &document, error)) {
        return false;
    }
    request.sources[DOCUMENT_PIPELINE].path =
        document == DOCUMENT_SCENARIO ? invocation_text(invocation, "--pipeline") : NULL;
    request.sources[document].path = path;
    struct setup *setup = NULL;
    struct plan *plan = NULL;
    bool ok =
        setup_load(&setup, &request, error) && expectation_check(setup, error) &&
        workflow_check_queries(setup, error) &&
        (document != DOCUMENT_PIPELINE || gate_check_expectations(setup, error)) &&
        poller_check(setup, error) && setup_fetch_schemas(setup, error) &&
        check_lookups(setup->contract, error) &&
        (setup->scenario == NULL || plan_new(&plan, setup, calendar_days(2026, 1, 1) * DAY_MS, error)) &&
        console_print(
            span_of(arena_printf(&invocation->arena, "%s: a valid %s\n", path, document_names[document])),
            error);
    plan_free(plan);
    setup_free(setup);
    return ok;
}

static bool run(struct invocation *invocation, struct error *error)
{
    for (size_t i = 0; i < invocation->operands.count; i++) {
        if (!validate(invocation, invocation->operands.items[i], error)) {
            invocation_fail(invocation, error);
        }
    }
    return true;
}

const struct command command_validate = {
    .name = "validate",
    .operands = "FILE...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Check scenario, pipeline and contract files, and those that they refer to.",
    .examples = "paritydrill validate contract.yaml pipeline.yaml\n"
                "paritydrill validate scenarios/*.yaml --pipeline pipeline.yaml",
    .flags = {flags, override_flags},
    .run = run,
};
