/* Gives every wrong cell of a comparison its findings, by running the causes' stages in order. */
#ifndef PARITY_EXPLAIN_H
#define PARITY_EXPLAIN_H

#include "parity/comparison.h"

MUST_USE bool explain_comparison(struct comparison *comparison, struct error *error);

#endif
