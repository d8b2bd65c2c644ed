/* The one judge: a packet in, every check's outcome and the run's verdict out. It reads no clock and no
 * broker.
 *
 * Nothing changes a judgement once it is made. Readers take a const pointer, and bring their own arena and
 * decoder if they need one. */
#ifndef JUDGE_JUDGEMENT_H
#define JUDGE_JUDGEMENT_H

#include "compare/grand_totals.h"
#include "judge/bug.h"
#include "judge/health/health.h"

struct check_result {
    const char *name; /* check_named() gives its row */
    struct check_outcome outcome;
};

/* A count or sum, added up over the judged cells. Its difference, `over` and `under` are not null. */
struct measure_total {
    const struct comparison *comparison;
    const struct measure *measure;
    struct grand_total total;
};

struct judgement {
    const struct analysis *analysis;
    const struct setup *setup;
    const char *name;
    struct check_outcome overall;
    enum verdict actual_verdict; /* whatever the scenario expected */
    LIST(struct check_result) results;
    struct findings findings; /* the analysis's and the checks', in the order of a report */
    struct bugs bugs;
    int64_t cells[CELL_STATE_COUNT]; /* of the pipeline's results; of the baseline if there are none */
    const struct grand_totals *grand_totals; /* one for each of the analysis's comparisons */
    LIST(struct measure_total) totals;
    struct health health;
    struct replay_outcome *replay_outcome; /* NULL unless it is a replay */
    const char *index_page; /* beside the run's folder; set in the copy that its reports are written from */
    /* For judgement.c alone. */
    struct analysis *own_analysis; /* NULL if it borrows from another judgement */
    struct arena arena;
};

/* Borrows the packet and the setup. */
MUST_USE bool judgement_new(struct judgement **out, struct packet *packet, const struct setup *setup,
                            struct ledger *ledger, struct error *error);

/* A judgement like `base`, which it borrows, with one more check and its warnings. The verdict is the same.
 * It copies the outcome's summary and each warning's detail. */
struct judgement *judgement_with_warnings(const struct judgement *base, const char *check,
                                          struct check_outcome outcome, const struct findings *warnings);
void judgement_free(struct judgement *judgement);

/* VERDICT_IRRELEVANT if the judgement has no such check. */
enum verdict judgement_verdict_of(const struct judgement *judgement, const char *check);

#endif
