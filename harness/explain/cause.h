/* Causes of a wrong cell. A cause is one file in causes/, and one row of causes/registry.h. It fills in the
 * stages at which it can be recognised; they run in this order. */
#ifndef EXPLAIN_CAUSE_H
#define EXPLAIN_CAUSE_H

#include "compare/cell_view.h"
#include "explain/causes/registry.h"
#include "explain/wrong_cell.h"

/* What a restart of the pipeline may leave behind. Each is the symptom of one cause. */
enum restart_symptom {
    SYMPTOM_NONE,
    SYMPTOM_DUPLICATES,
    SYMPTOM_LOST,
    SYMPTOM_REPROCESSED,
    SYMPTOM_REOPENED,
    SYMPTOM_COUNT
};

struct cause {
    const char *name;
    const char *title;   /* a headline for readers who are not engineers; NULL to use the finding's detail */
    const char *summary; /* the detail of a finding that has no other */
    const char *remedy;
    bool is_loss;          /* events that came on time are missing, as after a crash or under overload */
    bool names_duplicates; /* its event IDs mean the duplicates or versions that should not count */
    enum restart_symptom restart_symptom;

    /* The stages. Each is optional. */
    /* Before any records are gathered: something true of the whole metric. */
    bool (*explain_metric)(struct explainer *explainer, struct error *error);
    /* With the records of every wrong cell at hand. */
    bool (*explain_together)(struct explainer *explainer, struct error *error);
    /* From one cell's rows. Concludes, or does nothing. */
    void (*explain_row)(struct wrong_cell *cell);
    /* If the cause is that records with these roles were counted: offers wrong_cell_offer_surplus for them.
     */
    unsigned counted_roles;
    /* Offers other families of hypotheses to the search. */
    void (*propose)(struct wrong_cell *cell);
    /* Writes the detail of a finding that the search has made, and may change its severity. `moves` is the
     * fit. */
    void (*describe)(struct wrong_cell *cell, struct moves moves, struct finding *finding);
    /* If the contract may allow this fit: how many events it uses up of max_dropped. Else -1. */
    int64_t (*allowed_cost)(const struct wrong_cell *cell, struct moves moves);
    /* Once every cell is decided: what the findings show together. */
    bool (*review)(struct explainer *explainer, struct error *error);
};

#define LATE_TOPIC_NOT_OBSERVED                                                                              \
    "late events are missing from the results, and the late topic was not observed; give it with --late or " \
    "topics.late"

#define CAUSE_DECLARATION(name) extern const struct cause name;
FOR_EACH_CAUSE(CAUSE_DECLARATION)

/* In the order of the registry. Ends with NULL. */
extern const struct cause *const causes[];

/* For a name that is not in the registry, a cause with every member zero. */
const struct cause *cause_named(const char *name);

/* Adds the finding under this cause's name and remedy. It is the caller's to adjust until the next is added.
 */
struct finding *cause_report(const struct cause *cause, struct analysis *analysis, struct finding finding);

/* Whether a finding of this cause names the record, even as a candidate. */
static inline bool record_is_named_for(const struct explainer *explainer, const struct cell_record *record,
                                       const struct cause *cause)
{
    const struct finding *findings = explainer->comparison->analysis->findings.items;
    return record->finding != 0 && findings[record->finding - 1].cause == cause->name;
}

/* Whether it does so with confidence. */
static inline bool record_is_blamed_for(const struct explainer *explainer, const struct cell_record *record,
                                        const struct cause *cause)
{
    const struct finding *findings = explainer->comparison->analysis->findings.items;
    return record_is_named_for(explainer, record, cause) &&
           findings[record->finding - 1].evidence <= EVIDENCE_EXACT;
}

#endif
