/* Where in each partition the next pass may begin to read. A search by Kafka timestamp finds the same place,
 * except while old events are being backfilled: then it would go back to the backfill's start on every pass.
 */
#ifndef HISTORY_RESUME_OFFSETS_H
#define HISTORY_RESUME_OFFSETS_H

#include "capture/capture.h"
#include "history/record_run.h"

/* Stores the offset of the first record that the positions still need, for each partition that the run read
 * from Kafka. */
void resume_offsets_store(const struct run_entry *entry);

/* All of the source's, in the arena. */
struct resume_offsets resume_offsets_read(struct history *history, const char *source, struct arena *arena);

#endif
