/* The `metrics` of a contract. The reader's context is the contract being read. */
#ifndef SPEC_METRIC_H
#define SPEC_METRIC_H

#include "spec/contract.h"

extern const struct key metric_keys[];

key_reader read_metrics; /* struct contract */

#endif
