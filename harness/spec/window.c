#include "spec/window.h"

enum {
    MONTHS_MAX = 1200,
    MONTH_DAYS_MIN = 28
};

/* Takes whole years and months, as in 1y or 1y6mo, off the front of the text. */
static int take_months(struct span *text)
{
    int months = 0;
    while (months <= MONTHS_MAX) {
        size_t digits = 0;
        int count = 0;
        for (; digits < text->length && digits < 5 && text->data[digits] >= '0' && text->data[digits] <= '9';
             digits++) {
            count = count * 10 + text->data[digits] - '0';
        }
        struct span unit = span_after(*text, digits);
        bool is_years = span_starts(unit, "y");
        if (digits == 0 || !(is_years || span_starts(unit, "mo"))) {
            break;
        }
        months += is_years ? 12 * count : count;
        *text = span_after(unit, is_years ? strlen("y") : strlen("mo"));
    }
    return months;
}

static bool read_length(struct reader *reader, const struct node *node, const struct key *key, int *months,
                        int64_t *length_ms)
{
    struct span rest = node->text;
    *months = take_months(&rest);
    *length_ms = *months * MONTH_MS_MAX;
    bool is_valid = *months > 0 ? rest.length == 0 && *months <= MONTHS_MAX
                                : keys_parse_duration(node->text, NULL, length_ms);
    if (!is_valid && node->kind == NODE_SCALAR) {
        return node_error(node, reader->error,
                          "%s must be a duration such as 90s, 1h30m or 1d, or whole months such as 1mo, 3mo "
                          "or 1y (at most 100 years), not '%.*s'",
                          key->name, SPAN_SHORT(node->text));
    }
    return *months > 0 || read_duration(reader, node, key, length_ms);
}

bool read_window_size(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct grid *grid = target;
    return read_length(reader, node, key, &grid->size_months, &grid->size_ms);
}

bool read_window_every(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct grid *grid = target;
    return read_length(reader, node, key, &grid->every_months, &grid->every_ms);
}

bool read_window_offset(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct grid *grid = target;
    int sign = span_starts(node->text, "-") ? -1 : 1;
    struct span rest = span_after(node->text, sign < 0);
    int months = take_months(&rest);
    if (months == 0 || months > MONTHS_MAX || span_starts(rest, "-") ||
        (rest.length > 0 && !keys_parse_duration(rest, NULL, &grid->offset_ms))) {
        return read_duration(reader, node, key, &grid->offset_ms);
    }
    grid->offset_months = sign * months;
    grid->offset_ms *= sign;
    return true;
}

static const char *const clock_names[] = {"event", "processing", NULL};

#define METRIC(member) offsetof(struct metric, member)
const struct key window_keys[] = {
    {"size", read_window_size, METRIC(grid), "how long a window is, such as 1h or 1mo", .required = true,
     .least = 1},
    {"every", read_window_every, METRIC(grid), "how often a hopping window begins", .least = 1},
    {"zone", read_zone, METRIC(grid.zone), "the zone whose clocks cut the windows"},
    {"offset", read_window_offset, METRIC(grid),
     "shifts the grid, for days that begin at 06:00 or years in April", .least = -1},
    {"time", read_choice, METRIC(clock), "event time, or processing time (the Kafka timestamp)",
     .choices = clock_names},
    {0},
};

static const char *find_mistake(const struct grid *grid)
{
    if ((grid->size_months > 0) != (grid->every_months > 0)) {
        return "size and every must both be in months or years, or neither";
    }
    if (grid->size_months == 0 && grid->offset_months != 0) {
        return "an offset in months needs a size in months or years";
    }
    if (grid->size_months > 0 && llabs(grid->offset_ms) >= MONTH_DAYS_MIN * DAY_MS) {
        return "not every month has that many days; give the offset as months and less than 28d, such as "
               "3mo5d";
    }
    return grid->every_ms > grid->size_ms ? "every is longer than size, which would leave events in no window"
                                          : NULL;
}

bool read_window(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct grid *grid = &((struct metric *)target)->grid;
    if (span_is(node->text, "none")) {
        return true;
    }
    if (node_find(node, "gap") != NULL || node_find(node, "session") != NULL ||
        span_is(node->text, "session")) {
        return node_error(node, reader->error,
                          "session windows are not built in; define the metric with `sql`");
    }
    struct key size = window_keys[0];
    size.name = key->name;
    if (!(node->kind == NODE_SCALAR ? read_window_size(reader, node, &size, grid)
                                    : read_mapping(reader, node, key, target))) {
        return false;
    }
    if (grid->every_ms == 0) {
        grid->every_ms = grid->size_ms;
        grid->every_months = grid->size_months;
    }
    const char *mistake = find_mistake(grid);
    if (mistake != NULL) {
        return node_error(node, reader->error, "%s", mistake);
    }
    return grid->size_ms / grid->every_ms <= WINDOWS_PER_EVENT_MAX ||
           node_error(node, reader->error, "each event would be in more than the limit of %d windows",
                      WINDOWS_PER_EVENT_MAX);
}
