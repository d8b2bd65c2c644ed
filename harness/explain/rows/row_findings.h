/* Turns changes that fit into findings. Shared by explain_rows.c, late_rows.c and open_rows.c. */
#ifndef EXPLAIN_ROWS_ROW_FINDINGS_H
#define EXPLAIN_ROWS_ROW_FINDINGS_H

#include "explain/rows/event_causes.h"

/* An event that is held against a row. */
struct blamed_event {
    uint32_t key;
    const struct cause *cause; /* NULL for that of the row alone */
    size_t index;              /* among the changes, then among the others */
};

/* Whether a row had closed when the late events that it lacks came. */
enum row_closing {
    ROW_HAD_CLOSED, /* or it has no time, and theirs stands for it */
    ROW_MAY_BE_OPEN,
    ROW_SEEMS_OPEN, /* like others that were shown to be */
    ROW_WAS_OPEN
};

struct row_findings {
    struct row_comparison *rows;
    const struct event_links *links;
    struct event_changes events; /* the changes, then the others that would fit too */
    struct text_list names;
    const struct cause **causes;
    enum evidence evidence;
    bool *is_chosen; /* by key: the wrong rows that the changes explain */
    size_t chosen_count;
    const struct row_table *answer; /* the rows with the changes */
    uint8_t *closings;              /* by key: enum row_closing */
    bool is_over_budget;
    const char *objection; /* as in struct event_causes */
    const char *strays;    /* the end of a detail, if unjudged rows may be the missing ones; else empty */
    LIST(struct blamed_event) blamed;
};

/* With no cause, the finding has that of the row alone. */
struct finding *row_findings_report(struct row_comparison *rows, uint32_t key, const struct cause *cause);

/* Sets is_over_budget, from the first `changed` events. */
void late_rows_check_budget(struct row_findings *findings, size_t changed);
bool late_rows_may_drop(const struct row_findings *findings, unsigned marks);
void late_rows_describe(const struct row_findings *findings, struct finding *finding, uint32_t key,
                        unsigned marks, bool is_allowed);
MUST_USE bool late_rows_discard_needless_fit(struct row_comparison *rows, struct row_explanation *found,
                                             struct error *error);
MUST_USE bool late_rows_report_diverted(struct row_comparison *rows, const struct event_links *links,
                                        struct error *error);

/* Sets the closings, once `blamed` is complete. Unless `is_only_choice`, other late events than the first
 * `changed` and their listed look-alikes may fit as well. */
MUST_USE bool open_rows_find(struct row_findings *findings, size_t changed, bool is_only_choice,
                             struct error *error);

#endif
