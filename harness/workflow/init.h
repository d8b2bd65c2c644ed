/* `init`: writes a first contract and pipeline file, from samples of the events and the results. */
#ifndef WORKFLOW_INIT_H
#define WORKFLOW_INIT_H

#include "infer/yaml_writer.h"
#include "workflow/workflow.h"

/* At most one is set. */
struct sample_source {
    const char *path, *topic;
};

struct init_request {
    struct draft_options options;
    struct sample_source events, results;
    /* The events' schema, from files or the registry. It must be given if there is no sample of them. */
    struct text_list schema_paths;
    const struct wire_format *format; /* of those files */
    const char *subject;
    const char *message; /* of a Protobuf schema; may be NULL */
};

struct init_result {
    const char *contract_path, *pipeline_path;
    const char *outcome; /* lines on how the draft fits the samples */
    bool is_doubtful;    /* it does not reproduce them */
};

/* Writes in the workflow's `out`, or the current folder. Overwrites nothing. */
MUST_USE bool init_run(struct init_result *result, struct workflow *workflow,
                       const struct init_request *request, struct error *error);

#endif
