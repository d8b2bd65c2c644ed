/* What all causes share while they explain one comparison, and the walks that fill it (gather_records.c). */
#ifndef EXPLAIN_EXPLAINER_H
#define EXPLAIN_EXPLAINER_H

#include "explain/match_odds.h"
#include "explain/traits.h"
#include "explain/wrong_groups.h"

/* A failing finding of late_dropped whose events are all deletes, or all updates. */
struct late_changes {
    size_t finding;
    bool are_deletes;
};

/* "Every event with this trait was left out", as the cells that it explains alone have shown. */
struct trait_rule {
    uint32_t trait;
    const struct cause *cause;
    const char *detail;
};

struct explainer {
    struct comparison *comparison;
    struct odds odds;
    struct wrong_groups wrong_groups;
    int64_t judged_events;
    size_t first_finding; /* of those about this comparison */
    struct traits traits;
    LIST(struct trait_rule) trait_rules;
    int64_t work_left; /* bounds all its searches together */
    /* Losses that count against max_dropped, and the findings that fail if it is exceeded. */
    struct interner dropped;
    struct interner accepted; /* all late events that may be missing, in the budget or not */
    LIST(size_t) budgeted;
    struct interner
        watermark_events; /* the ordinals of the events that moved the watermark past late records */
    struct text_list watermark_event_names;
    struct interner corrected; /* the identities of the corrections */
    PAGED_LIST(struct cell_record) corrections;
    LIST(size_t) late_corrections; /* failures whose events are all corrections that came late */
    LIST(struct late_changes) late_changes;
};

/* Sets each cell's roles, samples the values, and fills wrong_groups. */
MUST_USE bool records_survey(struct explainer *explainer, struct error *error);

/* Gathers the records of wrong cells that are not yet explained, as far as a memory limit allows. */
MUST_USE bool records_gather(struct explainer *explainer, struct error *error);

/* `suspects` has a flag for each trait. Clears those that an event in a right cell has. */
MUST_USE bool records_clear_counted_traits(struct explainer *explainer, bool *suspects, struct error *error);

/* Once every cell has its findings: a failure that early retries could account for becomes a doubt. */
void early_retries_excuse(struct explainer *explainer);

#endif
