/* Instants as the clocks of a zone show them. A NULL zone is UTC. */
#ifndef BASE_LOCAL_TIME_H
#define BASE_LOCAL_TIME_H

#include "base/zone.h"

/* ISO 8601 with the zone's offset, which every flag that takes a time reads: 2026-07-01T00:00:00+02:00. */
void local_time_write(struct buffer *out, const struct zone *zone, int64_t time_ms);
const char *local_time_text(struct arena *arena, const struct zone *zone, int64_t time_ms);

/* For a page: "1 Jul 2026, 00:00", with seconds if there are any. */
const char *local_time_in_words(struct arena *arena, const struct zone *zone, int64_t time_ms);

#endif
