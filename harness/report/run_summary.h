/* A run in four plain sentences, for a reader who is no engineer. Every report opens with them. */
#ifndef REPORT_RUN_SUMMARY_H
#define REPORT_RUN_SUMMARY_H

#include "judge/judgement.h"

/* The sentences may hold users' text, which is not escaped. */
struct run_summary {
    const char *headline; /* how much is wrong */
    const char *cause;
    const char *owner; /* NULL if the contract names none */
    const char *next_step;
};

struct run_summary run_summary_of(struct arena *arena, const struct judgement *judgement);

/* "Duplicate events were counted", with no claim beyond the evidence. */
const char *run_summary_bug_title(struct arena *arena, const struct bug *bug);

/* "-1,234.50"; "none" for null. */
const char *run_summary_figure(struct arena *arena, struct decimal value);

/* The difference as a share of the expected total: "+0.91%". Empty if there is no such share. */
const char *run_summary_share(struct arena *arena, const struct grand_total *total);

/* "1,234". */
const char *run_summary_count(struct arena *arena, int64_t count);

/* Where rows were paired with the windows that they stand for: what the totals then cover. Else NULL. */
const char *run_summary_pairing(struct arena *arena, const struct judgement *judgement,
                                const struct comparison *comparison);

/* How far off the comparison's rows are, as a sentence with no full stop. Requires a wrong cell. */
const char *run_summary_difference(struct arena *arena, const struct judgement *judgement,
                                   const struct comparison *comparison);

/* "result", or "row" for a query's. With a NULL metric, the word for those of the whole run. */
const char *run_summary_noun(const struct judgement *judgement, const struct metric *metric);

/* What the rows were compared with: "a recount of the events". The metric may be NULL, as above. */
const char *run_summary_truth(const struct judgement *judgement, const struct metric *metric);

/* Whether the finding is about these rows. */
bool run_summary_concerns(const struct finding *finding, const struct comparison *comparison);

#endif
