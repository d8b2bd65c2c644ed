/* The facts that a drill and a capture both record about where their records came from. */
#ifndef CAPTURE_PROVENANCE_H
#define CAPTURE_PROVENANCE_H

#include "capture/topics.h"
#include "packet/writer.h"

/* The kind of cluster, its versions, and the present time as the start. Not its address or its settings. */
void provenance_record(struct packet_writer *writer, const struct cluster *cluster);

/* A group's offsets in the inputs as a checkpoint holds them, {"0":412} or {"orders/0":412}, without the
 * partitions that have none. */
const char *provenance_offsets(struct arena *arena, const struct topics *topics,
                               const struct position *positions, size_t count);

#endif
