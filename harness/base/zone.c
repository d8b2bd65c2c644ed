#include "base/zone.h"

#include <ctype.h>

#include "base/file.h"
#include "base/pack.h"

enum {
    LAST_RULE_YEAR = 2200,
    OFFSET_SECONDS_MAX = 26 * 3600
};

struct transitions {
    LIST(int64_t) starts_ms;
    LIST(int64_t) offsets_ms;
};

static const char *system_folder(void)
{
    const char *folder = getenv("TZDIR");
    return folder != NULL && folder[0] != '\0' ? folder : "/usr/share/zoneinfo";
}

bool zone_read_system(struct buffer *out, const char *name, struct error *error)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", system_folder(), name);
    bool ok = strchr(name, '.') == NULL && file_read(out, path.data, 1 << 20, error) &&
              span_starts(buffer_span(out), "TZif");
    buffer_free(&path);
    return ok ||
           error_set(error,
                     "unknown time zone '%s': use an IANA name such as Europe/Berlin, UTC, or an offset "
                     "such as +05:30 (names come from the tzdata package)",
                     name);
}

const char *zone_system_version(struct arena *arena)
{
    struct buffer text = {0};
    struct error ignored;
    const char *version = "unknown";
    if (file_read(&text, file_join(arena, system_folder(), "tzdata.zi"), 8 << 20, &ignored) &&
        span_starts(buffer_span(&text), "# version ")) {
        struct span rest = span_after(buffer_span(&text), strlen("# version "));
        version = arena_text(arena, span_split(&rest, '\n'));
    }
    buffer_free(&text);
    return version;
}

static void add_transition(struct transitions *list, int64_t start_ms, int64_t offset_ms)
{
    size_t count = list->starts_ms.count;
    if (count == 0 ||
        (start_ms > list->starts_ms.items[count - 1] && offset_ms != list->offsets_ms.items[count - 1])) {
        LIST_PUSH(list->starts_ms, start_ms);
        LIST_PUSH(list->offsets_ms, offset_ms);
    }
}

static int64_t big_endian(const char *bytes, size_t width)
{
    uint64_t value = (bytes[0] & 0x80) != 0 ? UINT64_MAX : 0;
    for (size_t i = 0; i < width; i++) {
        value = value << 8 | (unsigned char)bytes[i];
    }
    return (int64_t)value;
}

struct tzif_block {
    struct span times, type_indexes, types;
};

static bool read_block(struct unpacker *in, size_t time_width, struct tzif_block *block)
{
    enum {
        HEADER = 44,
        UT = 0,
        STANDARD,
        LEAPS,
        TIMES,
        TYPES,
        CHARACTERS,
        COUNTS
    };
    struct span header = unpack_raw(in, HEADER);
    if (in->failed || !span_starts(header, "TZif")) {
        return false;
    }
    uint64_t counts[COUNTS];
    for (size_t i = 0; i < COUNTS; i++) {
        counts[i] = (uint32_t)big_endian(header.data + 20 + 4 * i, 4);
    }
    block->times = unpack_raw(in, counts[TIMES] * time_width);
    block->type_indexes = unpack_raw(in, counts[TIMES]);
    block->types = unpack_raw(in, counts[TYPES] * 6);
    (void)unpack_raw(in,
                     counts[CHARACTERS] + counts[LEAPS] * (time_width + 4) + counts[STANDARD] + counts[UT]);
    return !in->failed && counts[TYPES] > 0;
}

static bool add_block(struct transitions *list, const struct tzif_block *block, int64_t *last_ms)
{
    for (size_t i = 0; i <= block->type_indexes.length; i++) {
        size_t type = i == 0 ? 0 : (unsigned char)block->type_indexes.data[i - 1];
        if (type * 6 >= block->types.length) {
            return false;
        }
        int64_t offset = big_endian(block->types.data + type * 6, 4);
        int64_t start = i == 0 ? 0 : big_endian(block->times.data + (i - 1) * 8, 8);
        if (llabs(offset) > OFFSET_SECONDS_MAX) {
            return false;
        }
        *last_ms =
            i == 0 ? TIME_NONE : LESSER(GREATER(start, TIME_FIRST_MS / 1000), TIME_LAST_MS / 1000) * 1000;
        add_transition(list, *last_ms, offset * 1000);
    }
    return true;
}

static int64_t rule_number(const char **text)
{
    int64_t value = 0;
    for (int digits = 0; digits < 3 && isdigit((unsigned char)**text); digits++) {
        value = value * 10 + (*(*text)++ - '0');
    }
    return value;
}

static int64_t rule_clock(const char **text)
{
    int64_t sign = **text == '-' ? -1 : 1;
    *text += **text == '-' || **text == '+';
    int64_t total_ms = rule_number(text) * HOUR_MS;
    for (int64_t unit_ms = MINUTE_MS; **text == ':' && unit_ms >= SECOND_MS; unit_ms /= 60) {
        ++*text;
        total_ms += rule_number(text) * unit_ms;
    }
    return sign * total_ms;
}

static bool rule_name(const char **text)
{
    const char *start = *text;
    if (**text == '<') {
        *text += strcspn(*text, ">");
        *text += **text == '>';
    }
    while (isalpha((unsigned char)**text)) {
        ++*text;
    }
    return *text != start;
}

/* ",Mmonth.week.weekday[/time]" as a local time of this year. tzdata uses no other form for real changes. */
static bool rule_change(const char **text, int64_t year, int64_t *local_ms)
{
    int64_t parts[3];
    *text += **text == ',';
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (**text != (i == 0 ? 'M' : '.')) {
            return false;
        }
        ++*text;
        parts[i] = rule_number(text);
    }
    if (parts[0] < 1 || parts[0] > 12) {
        return false;
    }
    int64_t first = calendar_days(year, (int)parts[0], 1);
    int64_t day = (parts[2] - (first + 4) % 7 + 7) % 7 + (parts[1] - 1) * 7;
    day -= day >= calendar_month_length(year, (int)parts[0]) ? 7 : 0;
    *local_ms = (first + day) * DAY_MS + 2 * HOUR_MS;
    if (**text == '/') {
        ++*text;
        *local_ms += rule_clock(text) - 2 * HOUR_MS;
    }
    return true;
}

/* Continues the table with a POSIX rule such as CET-1CEST,M3.5.0,M10.5.0/3. False if no clock could have
 * its offsets. */
static bool add_rule(struct transitions *list, const char *rule, int64_t after_ms)
{
    (void)rule_name(&rule);
    int64_t standard_ms = -rule_clock(&rule);
    if (!rule_name(&rule)) {
        return true;
    }
    int64_t summer_ms = *rule == ',' ? standard_ms + HOUR_MS : -rule_clock(&rule);
    if (GREATER(llabs(standard_ms), llabs(summer_ms)) > OFFSET_SECONDS_MAX * SECOND_MS) {
        return false;
    }
    for (int64_t year = calendar_split(GREATER(after_ms, 0)).year; year <= LAST_RULE_YEAR; year++) {
        const char *at = rule;
        int64_t changes_ms[2];
        if (!rule_change(&at, year, &changes_ms[0]) || !rule_change(&at, year, &changes_ms[1])) {
            break;
        }
        changes_ms[0] -= standard_ms;
        changes_ms[1] -= summer_ms;
        size_t first = changes_ms[0] < changes_ms[1] ? 0 : 1;
        for (size_t i = first; i < first + 2; i++) {
            if (changes_ms[i % 2] > after_ms) {
                add_transition(list, changes_ms[i % 2], i % 2 == 0 ? summer_ms : standard_ms);
            }
        }
    }
    return true;
}

static const struct zone *keep(struct arena *arena, const char *name, const int64_t *starts_ms,
                               const int64_t *offsets_ms, size_t count)
{
    struct zone zone = {arena_text(arena, span_of(name)),
                        arena_copy(arena, starts_ms, count, sizeof *starts_ms),
                        arena_copy(arena, offsets_ms, count, sizeof *offsets_ms), count};
    return arena_copy(arena, &zone, 1, sizeof zone);
}

const struct zone *zone_parse(struct arena *arena, const char *name, struct span tzif)
{
    struct unpacker in = unpacker_of(tzif);
    struct tzif_block block;
    struct transitions list = {0};
    const struct zone *zone = NULL;
    int64_t last_ms = TIME_NONE;
    if (read_block(&in, 4, &block) && read_block(&in, 8, &block) && add_block(&list, &block, &last_ms) &&
        add_rule(&list, arena_text(arena, span_trim(span_between(in.at, in.end))), last_ms)) {
        zone = keep(arena, name, list.starts_ms.items, list.offsets_ms.items, list.starts_ms.count);
    }
    free(list.starts_ms.items);
    free(list.offsets_ms.items);
    return zone;
}

const struct zone *zone_fixed(struct arena *arena, int64_t offset_ms)
{
    int minutes = (int)(llabs(offset_ms) / MINUTE_MS);
    int64_t start_ms = TIME_NONE;
    return keep(arena,
                arena_printf(arena, "UTC%c%02d:%02d", offset_ms < 0 ? '-' : '+', minutes / 60, minutes % 60),
                &start_ms, &offset_ms, 1);
}

struct zone_period zone_period_at(const struct zone *zone, int64_t time_ms)
{
    if (zone == NULL) {
        return (struct zone_period){TIME_NONE, INT64_MAX, 0};
    }
    size_t low = 0;
    for (size_t high = zone->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (zone->starts_ms[middle] <= time_ms) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return (struct zone_period){zone->starts_ms[low],
                                low + 1 < zone->count ? zone->starts_ms[low + 1] : INT64_MAX,
                                zone->offsets_ms[low]};
}

int zone_instants(const struct zone *zone, int64_t local_ms, int64_t *first_ms, int64_t *last_ms)
{
    struct zone_period period = zone_period_at(zone, local_ms - 2 * DAY_MS);
    while (local_ms - period.offset_ms >= period.end_ms) {
        period = zone_period_at(zone, period.end_ms);
    }
    *first_ms = *last_ms = GREATER(local_ms - period.offset_ms, period.start_ms);
    if (local_ms - period.offset_ms < period.start_ms) {
        return 0;
    }
    if (period.end_ms != INT64_MAX) {
        int64_t again_ms = local_ms - zone_period_at(zone, period.end_ms).offset_ms;
        *last_ms = again_ms >= period.end_ms ? again_ms : *first_ms;
    }
    return *last_ms == *first_ms ? 1 : 2;
}

int64_t zone_to_utc(const struct zone *zone, int64_t local_ms)
{
    int64_t first_ms = local_ms;
    int64_t last_ms = 0;
    if (zone != NULL && zone_instants(zone, local_ms, &first_ms, &last_ms) == 0) {
        return local_ms - zone_period_at(zone, first_ms - 1).offset_ms;
    }
    return first_ms;
}

const char *zone_name(const struct zone *zone)
{
    return zone == NULL ? "UTC" : zone->name;
}
