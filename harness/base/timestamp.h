/* Times as events and results write them. Parts of a millisecond are dropped, which moves no event into
 * another window. */
#ifndef BASE_TIMESTAMP_H
#define BASE_TIMESTAMP_H

#include "base/zone.h"

enum time_style {
    TIME_ISO8601,
    TIME_EPOCH_S,
    TIME_EPOCH_MS,
    TIME_EPOCH_US,
    TIME_EPOCH_NS,
    TIME_PATTERN,
    TIME_AUTO, /* ISO 8601 or epoch milliseconds */
};

/* The names of the styles before TIME_PATTERN, then NULL. */
extern const char *const time_style_names[];

struct time_format {
    enum time_style style;
    const char *pattern;     /* strptime's, with %f for a fraction and %z for Z or an offset */
    const struct zone *zone; /* for text that names none */
};

MUST_USE bool timestamp_parse(const struct time_format *format, struct span text, int64_t *time_ms);

/* Whether the text begins as the pattern says, whatever follows. */
bool timestamp_begins_as(const char *pattern, struct span text);

/* Writes no quotes. timestamp_is_number tells whether JSON needs none. */
void timestamp_write(struct buffer *out, const struct time_format *format, int64_t time_ms);
bool timestamp_is_number(const struct time_format *format);

/* The smallest step that the format can write. */
int64_t timestamp_resolution_ms(const struct time_format *format);
const char *timestamp_format_name(const struct time_format *format);

/* Whether every directive of the pattern is one that we read, and it holds a date. */
bool timestamp_pattern_is_valid(const char *pattern);

/* A format that reads this text as a time of our era, or NULL. */
const char *timestamp_guess_format(struct span text);

/* "Z", "+02", "+0200" or "+02:00". */
MUST_USE bool timestamp_parse_offset(struct span text, int64_t *offset_ms);

#endif
