/* Days in London, which begin at 23:00 UTC in summer. The clocks go back on 25 October 2026. */
#include "support/judge.h"

#define LONDON "complete; row_window=86400; metric.window={size: 1d, zone: Europe/London}"
/* At 23:30 UTC on 24, 25 and 26 October: the first two are of the long day, and the third of the next. */
#define AUTUMN "x,at=15031800,amount=1234.56 y,at=15118200,amount=77.13 z,at=15204600,amount=4321.09"
#define ROW(start, n, total)                                                                                 \
    "{'window_start':'2026-10-" start ":00:00Z','till':'a','n':" n ",'total':" total "} "

static const struct judge_case cases[] = {
    {"the winter's offset all year", "x0-19,step=21500", "*", LONDON,
     "fail; found: zone_mismatch exact; /findings/0/detail has all year"},
    {"the summer's offset, under the right dates", AUTUMN,
     ROW("24T23", "1", "1234.56") ROW("26T00", "1", "77.13") ROW("27T00", "1", "4321.09"), LONDON,
     "fail; causes: zone_mismatch; /findings/0/detail has UTC+01:00 all year"},
    {"a long day that is cut after 24 hours", AUTUMN,
     ROW("24T23", "1", "1234.56") ROW("26T00", "1", "4321.09"), LONDON,
     "fail; causes: zone_mismatch; /findings/0/detail has fixed length"},
    {"not an event from the middle of that day", AUTUMN " w,at=15076800,amount=55.55 sort:at",
     ROW("24T23", "2", "1311.69") ROW("26T00", "1", "4321.09"), LONDON, "fail; found: events_lost exact w"},
};

int main(void)
{
    return RUN_CASES(cases);
}
