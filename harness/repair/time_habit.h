/* Writing times the way that a column's other rows have them. A format reads many spellings, but a user's
 * queries compare text, and would miss a row that is spelled otherwise. */
#ifndef REPAIR_TIME_HABIT_H
#define REPAIR_TIME_HABIT_H

#include "base/timestamp.h"

struct time_habit {
    struct time_format format;
    struct span model; /* an ISO 8601 time to imitate; null if the format says it all */
};

/* Borrows the sample, and passes over one that the format does not read. */
struct time_habit time_habit_of(const struct time_format *format, struct span sample);

/* False if the text would read back as another time, as a local time does in a repeated hour. */
MUST_USE bool time_habit_write(struct buffer *out, const struct time_habit *habit, int64_t time_ms);

#endif
