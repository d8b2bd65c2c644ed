#include "reference/quota.h"

#include "base/calendar.h"
#include "base/memory.h"

enum {
    PERIODS_TO_LEARN = 2, /* the first may be partial */
    ALLOWANCE = 20        /* for the scatter of small counts */
};

bool quota_admits(struct quota *quota, int64_t time_ms, int64_t period_ms)
{
    int64_t period = calendar_floor(time_ms, period_ms);
    if (quota->periods_seen == 0 || period > quota->period) {
        *quota = (struct quota){period, quota->periods_seen + 1, 0, GREATER(quota->busiest, quota->admitted)};
    }
    bool admits = quota->periods_seen <= PERIODS_TO_LEARN || quota->admitted < 2 * quota->busiest + ALLOWANCE;
    quota->admitted += admits;
    return admits;
}
