#include "support/setup.h"

#include "support/rows.h"

static struct document_source source_of(const char *name, const char *text)
{
    return (struct document_source){text != NULL ? name : NULL, text};
}

bool setup_try_texts(struct setup **out, const char *scenario, const char *pipeline, const char *contract,
                     struct error *error)
{
    struct setup_request request = {0};
    request.sources[DOCUMENT_SCENARIO] = source_of("scenario.yaml", scenario);
    request.sources[DOCUMENT_PIPELINE] = source_of("pipeline.yaml", pipeline);
    request.sources[DOCUMENT_CONTRACT] = source_of("contract.yaml", contract);
    return setup_load(out, &request, error);
}

struct setup *setup_from_texts(const char *scenario, const char *pipeline, const char *contract)
{
    struct setup *setup = NULL;
    struct error error;
    assert_ok(setup_try_texts(&setup, scenario, pipeline, contract, &error), &error);
    return setup;
}
