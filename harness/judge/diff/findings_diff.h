/* Earlier findings beside a later judgement, by cell and cause.
 *
 * A finding is gone only if the later run judged its place and found it sound: silence about a cell that was
 * open, or from a run that is itself inconclusive, proves nothing. Nor does a run that may not have repeated
 * what caused the finding. */
#ifndef JUDGE_DIFF_FINDINGS_DIFF_H
#define JUDGE_DIFF_FINDINGS_DIFF_H

#include "judge/diff/saved_findings.h"

enum fate {
    FATE_REPRODUCED,   /* the same place has the same cause and severity */
    FATE_GONE,         /* the place was judged, and nothing as severe is wrong there */
    FATE_CHANGED,      /* the place is wrong in another way */
    FATE_INCONCLUSIVE, /* the place was not judged, or its being sound proves nothing */
    FATE_NEW,          /* a later finding, at a place that had none */
    FATE_COUNT
};

/* "reproduced", "gone", "changed", "inconclusive", "new". */
extern const char *const fate_names[];

struct finding_change {
    enum fate fate;
    const struct saved_finding *before; /* NULL if it is new */
    const struct saved_finding *after;  /* NULL if no later finding is at its place */
    const char *reason; /* why it is changed or inconclusive, or no surprise though new; else NULL */
    bool is_unproven;   /* it is inconclusive only because of the doubt */
};

struct findings_diff {
    /* The earlier findings in their order, then the new ones. */
    PAGED_LIST(struct finding_change) changes; /* in the pager of `later` */
    /* These three speak of failures alone, unless neither side has any. */
    int64_t counts[FATE_COUNT];
    enum fate outcome; /* never FATE_NEW */
    const char *summary;
    struct saved_findings later;
};

/* Borrows both. With `same_input`, a cell whose expected figures differ is changed even if it is now
 * right: the fix was to the contract. `doubt`, unless NULL, is why nothing may be called gone. */
void findings_diff_make(struct findings_diff *diff, const struct saved_findings *before,
                        const struct judgement *after, bool same_input, const char *doubt);
void findings_diff_free(struct findings_diff *diff);

/* Whether both sides have a finding, and name the same events. */
bool finding_change_has_same_events(const struct finding_change *change);

#endif
