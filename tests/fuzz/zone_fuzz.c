/* Input: a TZif file, as a packet carries them. Its periods must tile time, and local times must lead back to
 * their instants. */
#include "base/zone.h"
#include "fuzz.h"

/* With changes so close, a local time might occur three times. No real zone has them. */
static bool is_hectic(const struct zone *zone)
{
    for (size_t i = 2; i < zone->count; i++) {
        if (zone->starts_ms[i] - zone->starts_ms[i - 1] < 3 * DAY_MS) {
            return true;
        }
    }
    return false;
}

static void check_instant(const struct zone *zone, int64_t time_ms)
{
    struct zone_period period = zone_period_at(zone, time_ms);
    REQUIRE(period.start_ms <= time_ms && time_ms < period.end_ms);
    REQUIRE(llabs(period.offset_ms) < 2 * DAY_MS);
    int64_t first_ms = 0;
    int64_t last_ms = 0;
    int count = zone_instants(zone, time_ms + period.offset_ms, &first_ms, &last_ms);
    REQUIRE(is_hectic(zone) || (count > 0 && (first_ms == time_ms || last_ms == time_ms)));
    (void)zone_to_utc(zone, time_ms);
}

void fuzz_one(struct span input, struct arena *arena)
{
    const struct zone *zone = zone_parse(arena, "Test/Zone", input);
    if (zone == NULL) {
        return;
    }
    check_instant(zone, TIME_FIRST_MS);
    check_instant(zone, TIME_LAST_MS);
    for (size_t i = 1; i < zone->count; i++) {
        int64_t start_ms = zone->starts_ms[i];
        REQUIRE(start_ms > zone->starts_ms[i - 1]);
        if (i < 12 && start_ms > TIME_FIRST_MS && start_ms < TIME_LAST_MS) {
            check_instant(zone, start_ms - 1);
            check_instant(zone, start_ms);
        }
    }
}
