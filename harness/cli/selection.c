#include "cli/selection.h"

#include <math.h>

#include "base/clock.h"

const struct flag selection_flags[] = {
    {"--since", "T", "only windows that begin at or after T: a time, or a duration ago such as 2h"},
    {"--until", "T", "only windows that begin before T"},
    {"--sample", "10%", "only this share of the groups, the same ones every time"},
    {"--decimal-mark", "point|comma", "for a table whose numbers, such as 1,234, are ambiguous"},
    {"--dates", "ORDER", "day-first or month-first, for a table whose dates are ambiguous"},
    {0},
};

static bool read_moment(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    int64_t ago_ms = 0;
    if (span_is(node->text, "now") || keys_parse_duration(node->text, NULL, &ago_ms)) {
        *(int64_t *)target = clock_wall_ms() - llabs(ago_ms);
        return true;
    }
    return read_instant(reader, node, key, target);
}

bool selection_read(struct invocation *invocation, struct selection_options *options, struct error *error)
{
    static const char *const marks[] = {"point", "comma", NULL};
    static const char *const orders[] = {"day-first", "month-first", NULL};
    int mark = -1;
    int order = -1;
    double share = 1;
    *options = (struct selection_options){TIME_NONE, INT64_MAX, INT64_MAX};
    if (!invocation_read(invocation, &(struct key){"--since", read_moment}, &options->since_ms, error) ||
        !invocation_read(invocation, &(struct key){"--until", read_moment}, &options->until_ms, error) ||
        !invocation_read(invocation, &(struct key){"--sample", read_share}, &share, error) ||
        !invocation_read(invocation, &(struct key){"--decimal-mark", read_choice, .choices = marks}, &mark,
                         error) ||
        !invocation_read(invocation, &(struct key){"--dates", read_choice, .choices = orders}, &order,
                         error)) {
        return false;
    }
    options->hints = (struct spelling_hints){(char)(mark < 0 ? 0 : ".,"[mark]), (enum date_order)(order + 1)};
    options->sample_ppm = share < 1 ? llround(share * 1e6) : INT64_MAX;
    if (options->sample_ppm == 0) {
        return error_set(error, "--sample must be at least 0.0001%%");
    }
    return options->since_ms < options->until_ms || error_set(error, "--since must be before --until");
}
