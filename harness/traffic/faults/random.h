/* The `random` fault, which is no stage of the chain: it stands for others, drawn from the seed. */
#ifndef TRAFFIC_FAULTS_RANDOM_H
#define TRAFFIC_FAULTS_RANDOM_H

#include "traffic/fault.h"

extern const struct fault_kind fault_random;

/* Replaces a fault of that kind by those that it draws, earliest first, linked by `next`. `place` is how many
 * faults come before it. */
MUST_USE bool random_draw(struct fault **fault, size_t place, struct reader *reader);

#endif
