#include "traffic/edges/value_spelling.h"

#include "events/event.h"

/* Both have minutes, and together they move a time out of a window as long as a day, wherever in it. */
#define AHEAD_MS (13 * HOUR_MS + 45 * MINUTE_MS)
#define BEHIND_MS (-(9 * HOUR_MS + 30 * MINUTE_MS))

static int64_t offset_ms_of(enum value_spelling spelling)
{
    return spelling == SPELLED_AHEAD_OF_UTC ? AHEAD_MS : spelling == SPELLED_BEHIND_UTC ? BEHIND_MS : 0;
}

static bool spell_number(struct buffer *out, const struct field *field, struct decimal number,
                         enum value_spelling spelling)
{
    bool has_exponent = spelling == SPELLED_WITH_EXPONENT;
    number.scale += has_exponent ? 3 : 0;
    decimal_write(out, number);
    buffer_add_text(out, has_exponent                     ? "E3"
                         : spelling != SPELLED_WITH_ZEROS ? ""
                         : number.scale > 0               ? "00"
                                                          : ".00");
    return spelling == SPELLED_QUOTED || (field->type == FIELD_DECIMAL && spelling <= SPELLED_WITH_ZEROS);
}

static bool spell_iso8601(struct buffer *out, const struct field *field, int64_t time_ms,
                          enum value_spelling spelling)
{
    static const char *const endings[] = {
        [SPELLED_WITHOUT_FRACTION] = "Z",     [SPELLED_IN_MICROSECONDS] = "999Z",
        [SPELLED_IN_NANOSECONDS] = "999999Z", [SPELLED_AHEAD_OF_UTC] = "+13:45",
        [SPELLED_BEHIND_UTC] = "-09:30",      [SPELLED_WITH_ZERO_OFFSET] = "+00:00",
        [SPELLED_WITH_SPACE] = "Z",           [SPELLED_WITHOUT_ZONE] = ""};
    bool has_fraction = spelling != SPELLED_WITHOUT_FRACTION;
    time_ms += spelling == SPELLED_WITHOUT_ZONE ? zone_period_at(field->format.zone, time_ms).offset_ms
                                                : offset_ms_of(spelling);
    calendar_write(out, has_fraction ? time_ms : calendar_floor(time_ms, SECOND_MS), has_fraction);
    out->length--;
    out->data[strlen("2026-03-01")] = spelling == SPELLED_WITH_SPACE ? ' ' : 'T';
    buffer_add_text(out, endings[spelling]);
    return endings[spelling] != NULL;
}

static bool spell_by_pattern(struct buffer *out, const struct field *field, int64_t time_ms,
                             enum value_spelling spelling, struct arena *arena)
{
    struct time_format format = field->format;
    const char *fraction = strstr(format.pattern, "%f");
    if (spelling == SPELLED_IN_MICROSECONDS && fraction != NULL) {
        format.pattern = arena_printf(arena, "%.*s%%f999%s", (int)(fraction - format.pattern), format.pattern,
                                      fraction + 2);
    } else if (offset_ms_of(spelling) != 0 && strstr(format.pattern, "%z") != NULL &&
               timestamp_resolution_ms(&format) <= MINUTE_MS) {
        format.zone = zone_fixed(arena, offset_ms_of(spelling));
    } else {
        return false;
    }
    timestamp_write(out, &format, time_ms);
    return true;
}

static bool spell_time(struct buffer *out, const struct field *field, int64_t time_ms,
                       enum value_spelling spelling, struct arena *arena)
{
    enum time_style style = field->format.style;
    if (style == TIME_PATTERN) {
        return spell_by_pattern(out, field, time_ms, spelling, arena);
    }
    if (!timestamp_is_number(&field->format)) {
        return spell_iso8601(out, field, time_ms, spelling);
    }
    buffer_add_integer(out, time_ms);
    buffer_add_text(out, style == TIME_EPOCH_US ? "999" : "999999");
    return spelling == (style == TIME_EPOCH_US ? SPELLED_IN_MICROSECONDS : SPELLED_IN_NANOSECONDS) &&
           style >= TIME_EPOCH_US;
}

struct value value_spell(const struct field *field, const struct value *value, enum value_spelling spelling,
                         struct arena *arena)
{
    struct decimal number = DECIMAL_NULL;
    struct buffer text = {0};
    bool is_spelled =
        event_type_value(field, value, &number) == DECIMAL_OK && !decimal_is_null(number) &&
        (field->type == FIELD_TIMESTAMP ? spell_time(&text, field, (int64_t)number.units, spelling, arena)
                                        : spell_number(&text, field, number, spelling));
    enum value_kind kind = spelling == SPELLED_QUOTED ? VALUE_STRING : value->kind;
    return (struct value){is_spelled ? kind : VALUE_ABSENT, span_of(buffer_move_text(&text, arena))};
}
