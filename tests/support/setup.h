/* Setups from YAML text. Messages call the texts scenario.yaml, pipeline.yaml and contract.yaml. */
#ifndef SUPPORT_SETUP_H
#define SUPPORT_SETUP_H

#include "spec/setup.h"

/* Any text may be NULL, as in a setup_request. Fails the test if they do not load. Free with setup_free. */
struct setup *setup_from_texts(const char *scenario, const char *pipeline, const char *contract);

/* The same, for a test that expects an error. */
MUST_USE bool setup_try_texts(struct setup **out, const char *scenario, const char *pipeline,
                              const char *contract, struct error *error);

#endif
