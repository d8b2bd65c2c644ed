/* Judges the samples of `init` by the files that it drafted, as `reconcile --complete` would. */
#ifndef WORKFLOW_INIT_CHECK_H
#define WORKFLOW_INIT_CHECK_H

#include "infer/draft.h"
#include "workflow/workflow.h"

struct init_check {
    int64_t rows, reproduced; /* a row that is updated counts once */
    int64_t at_edges;         /* of the others: those whose windows reach beyond the events */
    int64_t missing;          /* cells with events and no row, between the first row and the last */
    int64_t malformed;        /* events */
};

MUST_USE bool init_check_run(struct init_check *check, struct workflow *workflow, const struct setup *setup,
                             struct event_sample *events, struct event_sample *results, struct error *error);

/* Writes lines for the user. Gives whether the draft reproduces all of the results. */
bool init_check_describe(struct buffer *out, const struct init_check *check, const struct draft *draft);

#endif
