/* Time zones, read from TZif files (RFC 8536). The C library's are a global, and cannot be kept in a packet.
 * A NULL zone is UTC. */
#ifndef BASE_ZONE_H
#define BASE_ZONE_H

#include "base/calendar.h"

struct zone {
    const char *name;
    /* offsets_ms[i] holds from starts_ms[i] on; starts_ms[0] is TIME_NONE. */
    const int64_t *starts_ms;
    const int64_t *offsets_ms;
    size_t count;
};

/* A stretch of time with one offset: [start_ms, end_ms). */
struct zone_period {
    int64_t start_ms;
    int64_t end_ms;
    int64_t offset_ms;
};

/* The system's TZif file for an IANA name, under $TZDIR if that is set. */
MUST_USE bool zone_read_system(struct buffer *out, const char *name, struct error *error);

/* The system's tzdata release, or "unknown". */
const char *zone_system_version(struct arena *arena);

/* The file's rule for the future is followed through the year 2200. NULL if the bytes are not TZif. */
const struct zone *zone_parse(struct arena *arena, const char *name, struct span tzif);
const struct zone *zone_fixed(struct arena *arena, int64_t offset_ms);

struct zone_period zone_period_at(const struct zone *zone, int64_t time_ms);

/* The instants at which the zone's clocks showed `local_ms`, and how many there were: 1; 2 in a repeated
 * hour; or 0 in a skipped one, where both instants are the moment of the skip. */
int zone_instants(const struct zone *zone, int64_t local_ms, int64_t *first_ms, int64_t *last_ms);

/* Reads a local time as java.time does: the earlier of two, and a skipped one by the offset before. */
int64_t zone_to_utc(const struct zone *zone, int64_t local_ms);
const char *zone_name(const struct zone *zone);

#endif
