/* One thing that is wrong, and how sure we are of why. */
#ifndef COMPARE_FINDING_H
#define COMPARE_FINDING_H

#include "base/pager.h"
#include "recompute/cell_key.h"
#include "spec/contract.h"

enum severity {
    SEVERITY_FAIL,
    SEVERITY_WARN,
    SEVERITY_ACCEPTED
};
enum evidence {
    EVIDENCE_PROVEN,
    EVIDENCE_EXACT,
    EVIDENCE_CANDIDATES,
    EVIDENCE_NONE
};

extern const char *const severity_names[];
extern const char *const evidence_names[];

/* All that it points to lives as long as the analysis. */
struct finding {
    const char *check;
    const struct metric *metric; /* NULL if it is about the run */
    /* Its window starts at TIME_NONE if the finding has no period; its group is null unless it is about one
     * cell. */
    struct cell_key cell;
    const struct decimal *expected; /* for each measure; NULL if the cell has no events */
    const struct decimal *observed; /* NULL if there is no row */
    enum severity severity;
    const char *cause;
    const char *remedy;
    enum evidence evidence;
    struct text_list event_ids;
    const char *detail;
    int64_t cell_count; /* how many cells it accounts for */
};

/* A zeroed one is empty. */
struct findings {
    struct finding *items;
    size_t count;
    size_t room;
    struct pager *pager; /* optional */
};

void findings_add(struct findings *findings, struct finding finding);
void findings_free(struct findings *findings);

/* How many are of this check and severity. */
size_t findings_count(const struct findings *findings, const char *check, enum severity severity);

/* "store=s-07 channel=app", on one line and with no control characters. */
void cell_group_text(struct buffer *out, const struct metric *metric, struct span group);

#endif
