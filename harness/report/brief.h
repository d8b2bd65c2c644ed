/* A run in four plain sentences, for a reader who is no engineer. Every report opens with them. */
#ifndef REPORT_BRIEF_H
#define REPORT_BRIEF_H

#include "checks/judgement.h"

/* The findings of one check, metric, cause and severity. */
struct bug {
    const struct finding *findings;
    size_t count;
    int64_t cells;
    int64_t sure_cells; /* those whose evidence is proven or exact */
    bool has_candidates;
};

/* The texts may hold users' own, as they wrote it. */
struct brief {
    const char *headline; /* how much is wrong */
    const char *cause;
    const char *owner; /* NULL if the contract names none */
    const char *next_step;
    LIST(struct bug) bugs;  /* the most severe first, then the widest */
    const struct bug *lead; /* the one that the sentences speak of; may be NULL */
    struct arena arena;
};

void brief_compose(struct brief *brief, const struct judgement *judgement);
void brief_release(struct brief *brief);

/* "Duplicate events were counted", with no claim beyond the evidence. */
const char *brief_bug_title(struct arena *arena, const struct bug *bug);

/* "-1,234.50"; "none" for null. */
const char *brief_figure(struct arena *arena, struct decimal value);

/* The difference as a share of the batch total: "+0.91%". Empty if there is no such share. */
const char *brief_share(struct arena *arena, const struct balance *balance);

/* `paritydrill VERB PACKET`, quoted for a shell. */
const char *brief_command(struct arena *arena, const struct judgement *judgement, const char *verb);

/* Whether the finding is about these rows. */
bool brief_concerns(const struct finding *finding, const struct comparison *comparison);

/* The members `brief`, `totals` and `causes` of report.json. */
void brief_write_json(struct buffer *out, const struct judgement *judgement);

#endif
