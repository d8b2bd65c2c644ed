/* The end of every workflow that gives a verdict: a folder for the run, then judging and reporting. */
#ifndef WORKFLOW_JUDGE_AND_REPORT_H
#define WORKFLOW_JUDGE_AND_REPORT_H

#include "workflow/workflow.h"

const char *run_folder_parent(const struct workflow *workflow);
MUST_USE bool run_folder_make_parent(const struct workflow *workflow, struct error *error);

/* Makes OUT/<name>, or <name>-2 and so on if it is taken, and gives the path for the packet in it. */
MUST_USE bool run_folder_make(struct workflow *workflow, const char *name, const char **packet_path,
                              struct error *error);

/* Judges the result's packet, which was just written. Stores the findings in it, records it in the history,
 * and writes the reports beside it. The queries that run are those of `own`, the setup that it was written
 * by. `cluster` is the one that it was drilled on, or NULL. */
MUST_USE bool judge_new_packet(struct run_result *result, struct workflow *workflow, const struct setup *own,
                               struct cluster *cluster, struct error *error);

/* The same for a packet whose inputs are still where they were. Its folder, if it has one, is removed unless
 * the packet `is_written` and its input is fit to be judged. It takes over the `ledger`, which is NULL unless
 * it has read the whole input of a packet that is written. */
MUST_USE bool judge_or_discard(struct run_result *result, struct workflow *workflow, const struct setup *own,
                               bool is_written, struct ledger *ledger, struct error *error);

/* Judges any packet, and leaves it as it is. Writes reports only if the workflow has an `out`. */
MUST_USE bool judge_again(struct run_result *result, struct workflow *workflow, const char *path,
                          struct error *error);

#endif
