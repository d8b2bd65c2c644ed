/* `redact`: copies a packet without its personal data, and checks that the copy is judged the same. */
#ifndef WORKFLOW_REDACT_H
#define WORKFLOW_REDACT_H

#include "workflow/workflow.h"

struct redact_result {
    size_t findings;
    const char *kept_fields; /* the times and amounts, as a list for the user */
    bool was_replay;         /* so the findings of the packet that it replayed are left out */
    bool has_query;
};

/* Nothing may be at `copy_path` yet. */
MUST_USE bool redact_run(struct redact_result *result, struct workflow *workflow, const char *path,
                         const char *copy_path, struct error *error);

#endif
