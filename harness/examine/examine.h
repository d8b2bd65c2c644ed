/* Looking into a judged packet. Each of these writes text or JSON, as its listing is set. */
#ifndef EXAMINE_EXAMINE_H
#define EXAMINE_EXAMINE_H

#include "judge/judgement.h"
#include "report/text/table.h"

/* The verdict, versions, snapshot, timeline, checkpoints, checks and findings. */
void examine_overview(struct listing *listing, const struct judgement *judgement);

/* Every record of the event with this ID, or at this place, and what became of each. */
MUST_USE bool examine_event(struct listing *listing, const struct judgement *judgement, const char *name,
                            struct error *error);

struct window_choice {
    int64_t time_ms;         /* the latest window that holds it */
    int metric;              /* -1 for all */
    struct text_list groups; /* each "value" or "field=value", and all must hold */
};

/* A window's cells, every row that was published for them, and their events. */
MUST_USE bool examine_window(struct listing *listing, const struct judgement *judgement,
                             const struct window_choice *choice, struct error *error);

/* How many rows a query's key has; null for another cell, or with no comparison. */
void examine_row_count(struct listing *listing, const char *column, const struct comparison *comparison,
                       uint32_t cell, bool published);

/* One row of a table of findings. */
void examine_finding(struct listing *listing, const struct finding *finding);

/* Text shows at most `rows_shown` findings, and as many cells. Returns whether the verdicts, findings or
 * cells differ. */
bool examine_difference(struct listing *listing, const struct judgement *a, const struct judgement *b,
                        size_t rows_shown);

/* The column `input`, if the contract has several. The index is a packet's, and so may be out of range. */
void examine_input(struct listing *listing, const struct contract *contract, int64_t index);

#endif
