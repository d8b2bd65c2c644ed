/* The one judge: a packet in, every check's ruling and the run's verdict out. It reads no clock and no
 * broker. */
#ifndef CHECKS_JUDGEMENT_H
#define CHECKS_JUDGEMENT_H

#include "checks/health.h"
#include "parity/balance.h"

struct check_result {
    const char *name;
    struct ruling ruling;
};

struct judgement {
    struct analysis *analysis; /* its findings are in the order of a report */
    LIST(struct check_result) results;
    const struct setup *setup;
    struct balance_sheet *balances; /* one for each of the analysis's comparisons */
    struct health health;
    struct recurrence *recurrence; /* NULL unless it is a replay */
    struct ruling overall;
    const char *name;
    int64_t cells[CELL_STATE_COUNT]; /* of the pipeline's results; of the baseline if there are none */
};

/* Borrows the packet and the setup. */
MUST_USE bool judgement_new(struct judgement **out, struct packet *packet, const struct setup *setup,
                            struct error *error);
void judgement_free(struct judgement *judgement);

#endif
