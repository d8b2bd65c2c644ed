#include "history/usual_level.h"

#include <math.h>

static const double FALSE_ALARMS_PER_DAY = 0.1;
/* Long windows are few, but a month of them is read at once. */
static const double LEAST_TESTS = 100;
/* Turns a MAD into the standard deviation of a normal distribution. */
static const double MAD_TO_DEVIATION = 1.4826;
/* A MAD is as sure as the standard deviation of this share of the values. */
static const double MAD_EFFICIENCY = 0.37;
/* The variance of a median, over that of a mean. */
static const double MEDIAN_VARIANCE = 1.57;
/* With a handful of values, the t distribution would let anything pass. */
static const double MOST_DEVIATIONS = 12;
/* One large amount moves a mean further than a normal distribution allows, even on the scale of logarithms.
 */
static const double HEAVY_TAIL = 1.25;
/* Where the baseline shows such a tail, the limit is this many times its farthest value, up to a factor
 * of 20. */
static const double TAIL_REACH = 3;
static const double TAIL_MOST = 3;
/* The square root of a Poisson count plus 3/8 has a deviation of 1/2, whatever its mean. */
static const double POISSON_OFFSET = 0.375;
static const double POISSON_DEVIATION = 0.5;
/* Below this share of the median, the scale of a level is linear, so that it has room for zero. */
static const double LINEAR_SHARE = 0.01;

static int by_value(const void *left, const void *right)
{
    return ORDER(*(const double *)left, *(const double *)right);
}

static double sort_for_median(double *values, size_t count)
{
    memory_sort(values, count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double usual_level_distance(const struct usual_level *usual, double value)
{
    return usual->unit == 0 ? sqrt(value + POISSON_OFFSET) - sqrt(usual->median + POISSON_OFFSET)
                            : asinh(value / usual->unit) - asinh(usual->median / usual->unit);
}

double trend_least_surprise(const struct trend *trend)
{
    return log(fmax(trend->tests_per_day, LEAST_TESTS) / FALSE_ALARMS_PER_DAY);
}

/* Requires sorted values. Where they have both signs, or zeros, their ratios mean nothing. */
static double find_unit(const double *values, size_t count, double median)
{
    double unit = values[0] > 0 || values[count - 1] < 0
                      ? LINEAR_SHARE * fabs(median)
                      : fmax(fabs(values[count / 4]), fabs(values[count - 1 - count / 4]));
    return unit > 0 ? unit : 1;
}

struct usual_level usual_level_of(const struct trend *trend, double *values, size_t count, double span)
{
    struct usual_level usual = {sort_for_median(values, count)};
    usual.unit = trend->kind == TREND_LEVEL ? find_unit(values, count, usual.median) : 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = fabs(usual_level_distance(&usual, values[i]));
    }
    double deviation = MAD_TO_DEVIATION * sort_for_median(values, count);
    /* How many deviations are that rare: of a normal distribution, and of Student's t. */
    double independent = (double)count / span;
    double freedom = MAD_EFFICIENCY * independent;
    double normal = sqrt(2 * trend_least_surprise(trend) * (1 + MEDIAN_VARIANCE / independent));
    double student = fmin(sqrt(freedom * expm1(normal * normal / freedom)), MOST_DEVIATIONS);
    if (trend->kind != TREND_LEVEL) {
        /* A spread that is close to a Poisson count's is known, however few the values. */
        double poisson = POISSON_DEVIATION / sqrt(span);
        usual.limit = deviation <= 2 * poisson ? normal * fmax(deviation, poisson) : student * deviation;
    } else if (deviation > 0) {
        double tail = fmin(fmin(TAIL_REACH * values[count - 1], 2 * student * deviation), TAIL_MOST);
        usual.limit = fmax(HEAVY_TAIL * student * deviation, tail);
    } else {
        /* Most values are the same. A sum of rare events is mostly zero, which gives no scale to the rest. */
        usual.limit = usual.median == 0 && values[count - 1] > 0 ? INFINITY : 2 * values[count - 2];
    }
    return usual;
}
