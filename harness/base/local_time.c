#include "base/local_time.h"

#include <stdlib.h>

void local_time_write(struct buffer *out, const struct zone *zone, int64_t time_ms)
{
    /* Local mean time, before zones, is not in whole minutes; ISO 8601 cannot say that. */
    int minutes = (int)(zone_period_at(zone, time_ms).offset_ms / MINUTE_MS);
    calendar_write(out, time_ms + minutes * MINUTE_MS, false);
    if (minutes != 0) {
        out->length--;
        buffer_printf(out, "%c%02d:%02d", minutes > 0 ? '+' : '-', abs(minutes) / 60, abs(minutes) % 60);
    }
}

const char *local_time_text(struct arena *arena, const struct zone *zone, int64_t time_ms)
{
    struct buffer text = {0};
    local_time_write(&text, zone, time_ms);
    return buffer_move_text(&text, arena);
}

const char *local_time_in_words(struct arena *arena, const struct zone *zone, int64_t time_ms)
{
    static const char *const months[] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                         "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    struct civil civil = calendar_split(time_ms + zone_period_at(zone, time_ms).offset_ms);
    return arena_printf(arena, "%d %s %lld, %02d:%02d%s", civil.day, months[civil.month - 1],
                        (long long)civil.year, civil.hour, civil.minute,
                        civil.second > 0 ? arena_printf(arena, ":%02d", civil.second) : "");
}
