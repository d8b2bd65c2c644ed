/* Runs the stages in order: read the input; then for each metric recompute, compare, and explain. */
#ifndef EXPLAIN_ANALYSE_H
#define EXPLAIN_ANALYSE_H

#include "compare/analysis.h"

/* Borrows the packet and the setup. Fails if the contract or the result layout does not fit the records. */
MUST_USE bool analyse_packet(struct analysis **out, struct packet *packet, const struct setup *setup,
                             struct ledger *ledger, struct error *error);

#endif
