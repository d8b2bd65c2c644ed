/* Whether the keys already on an input's topic lie where the drill's partitioner would put them. */
#ifndef DRILL_PARTITIONER_CHECK_H
#define DRILL_PARTITIONER_CHECK_H

#include "capture/topics.h"

/* Reads the last records of each partition. Refuses if they show that its producers use another partitioner
 * that we know; if they only fail to fit ours, adds a line to `notes`. */
MUST_USE bool partitioner_check(const struct topics *topics, size_t index, enum partitioner partitioner,
                                struct cluster *cluster, struct admin *admin, struct buffer *notes,
                                struct error *error);

#endif
