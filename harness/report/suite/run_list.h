/* Finished runs, with the little that the index page and Prometheus need of each. A hunt may have thousands,
 * and a run may be judged in another process, so the list keeps no judgement. */
#ifndef REPORT_SUITE_RUN_LIST_H
#define REPORT_SUITE_RUN_LIST_H

#include "judge/judgement.h"

/* In the order in which they decide the exit code. */
enum run_verdict {
    RUN_VERDICT_FAIL,
    RUN_VERDICT_ERROR, /* it was not judged */
    RUN_VERDICT_INCONCLUSIVE,
    RUN_VERDICT_PASS,
    RUN_VERDICT_COUNT
};

/* "fail", "error", "inconclusive", "pass". */
extern const char *const run_verdict_names[];

struct run_outline {
    const char *name;   /* no two in a list are alike */
    const char *folder; /* its last component; NULL if it has no reports */
    enum run_verdict verdict;
    const char *seed, *headline, *owner; /* each may be NULL */
    const char *cause;                   /* of the verdict, or of the error */
    struct span gauges;                  /* from prometheus_pack_gauges() */
    const char *summary;                 /* one line; may be NULL */
    const char *details; /* as the terminal shows them; NULL if it passed, or was not judged */
    int64_t elapsed_ms;
};

struct skipped_run {
    const char *name, *reason;
};

/* A zeroed list is empty. */
struct run_list {
    LIST(struct run_outline) runs;
    LIST(struct skipped_run) skipped; /* by the gate */
    const char *name;                 /* of the one run that is being made, once it is known; else NULL */
    struct arena arena;
};

/* Appends a run's outline as bytes with no pointers, which a forked run can hand back. */
void run_outline_pack(struct buffer *out, const struct judgement *judgement);

/* An outline that is empty or cut short stands for a run that ended in an error, which `summary` describes.
 * `folder` and `summary` may be NULL. */
void run_list_add(struct run_list *list, const char *name, const char *folder, struct span outline,
                  const char *summary, int64_t elapsed_ms);
void run_list_skip(struct run_list *list, const char *name, const char *reason);
void run_list_release(struct run_list *list);

/* A page that links to each run's report.html, to stand beside their folders. `planned` counts the runs that
 * were never started too. */
void report_index(struct buffer *out, const struct run_list *list, size_t planned);

/* One entry for each scenario. `shortfall` says why the gate has not passed though each run did, or is NULL.
 */
void report_gate_junit(struct buffer *out, const struct run_list *list, const char *shortfall);
void report_gate_markdown(struct buffer *out, const struct run_list *list, const char *shortfall);

/* Prometheus's text format. */
void report_prometheus(struct buffer *out, const struct run_list *list, int64_t now_ms);

/* Appends the labels and value of each of a run's samples. */
void prometheus_pack_gauges(struct buffer *out, const struct judgement *judgement);

/* The same for what a history holds of the run's source. */
void prometheus_pack_open_items(struct buffer *out, const char *kind, int64_t count);
void prometheus_pack_judged_until(struct buffer *out, const char *metric, int64_t time_ms);

/* The `run` label of a text that report_prometheus() wrote for one run; else NULL. */
const char *prometheus_find_run(struct arena *arena, struct span text);

#endif
