#include "explain/rows/event_causes.h"

#include <math.h>

#include "explain/causes/events_missing.h"

/* Lost events that are behind the watermark were late, unless that is this likely by chance. */
#define LATE_BY_LUCK_MAX 0.001

static const struct cause *cause_of_class(const struct arrived_event *arrival, int sign,
                                          bool has_old_versions)
{
    if (arrival->counts) {
        return sign < 0 && arrival->dedup_role == DEDUP_CORRECTS && has_old_versions ? &cause_stale_correction
                                                                                     : NULL;
    }
    return arrival->aborted                          ? &cause_aborted_counted
           : arrival->class >= EVENT_MALFORMED       ? &cause_malformed_counted
           : arrival->dedup_role == DEDUP_DELETED    ? &cause_delete_ignored
           : arrival->dedup_role == DEDUP_SUPERSEDED ? &cause_stale_correction
           : arrival->class == EVENT_DUPLICATE       ? &cause_duplicate_counted
                                                     : &cause_filter_mismatch;
}

struct lane_state {
    int sign;      /* of the run that is under way, or 0 */
    size_t run;    /* its number */
    bool has_loss; /* an earlier event of the lane is lost */
};

struct run_survey {
    size_t *run_of; /* for each change */
    LIST(size_t) lengths;
    bool goes_on;          /* some lane has an event that counts after one that is lost */
    bool is_seen_to_go_on; /* and that event is early enough to be in a judged row */
};

static int64_t last_judged_ms(const struct row_comparison *rows)
{
    int64_t last_ms = TIME_NONE;
    for (uint32_t key = 0; key < rows->comparison->cells.count; key++) {
        last_ms = cell_is_judged(&rows->comparison->cells.items[key]) ? GREATER(last_ms, rows->times[key])
                                                                      : last_ms;
    }
    return last_ms == TIME_NONE ? INT64_MAX : last_ms;
}

static void find_runs(struct run_survey *survey, const struct event_links *links,
                      const struct event_changes *changes, const struct event_changes *silent)
{
    const struct row_comparison *rows = links->rows;
    struct interner numbers = {0};
    LIST(struct lane_state) lanes = {0};
    size_t next = 0;
    int64_t judged_ms = last_judged_ms(rows);
    for (int64_t i = 0; i < rows->arrivals->count; i++) {
        const struct arrived_event *arrival = &rows->arrivals->items[i];
        int64_t place = arrival_partition_key(arrival);
        bool is_changed = next < changes->count && changes->items[next].ordinal == i;
        next += is_changed;
        if (!arrival->counts || !arrival_is_of(arrival, rows->truth->inputs_read) ||
            (!is_changed && event_changes_sign(silent, i) != 0)) {
            continue;
        }
        uint32_t number = interner_add(&numbers, INTERNER_KEY(place));
        if (number >= lanes.count) {
            LIST_PUSH(lanes, (struct lane_state){0});
        }
        struct lane_state *lane = &lanes.items[number];
        int sign = is_changed ? changes->items[next - 1].sign : 0;
        if (sign != 0 && sign != lane->sign) {
            lane->run = survey->lengths.count;
            LIST_PUSH(survey->lengths, 0);
        }
        if (sign != 0 && lane->run < survey->lengths.count) {
            survey->run_of[next - 1] = lane->run;
            survey->lengths.items[lane->run]++;
        }
        bool goes_on = lane->has_loss && sign >= 0 && (arrival->marks & MARK_UNSETTLED) == 0;
        survey->goes_on |= goes_on;
        survey->is_seen_to_go_on |= goes_on && arrival->time_ms < judged_ms;
        lane->has_loss |= sign < 0;
        lane->sign = sign;
    }
    interner_free(&numbers);
    free(lanes.items);
}

/* Whether the events of this sign that have no cause yet lie in runs, taken together. */
static bool are_runs(const struct run_survey *survey, const struct event_changes *changes,
                     const struct cause **causes_so_far, int sign)
{
    double runs = 0;
    size_t count = 0;
    for (size_t i = 0; i < changes->count; i++) {
        if (causes_so_far[i] == NULL && changes->items[i].sign == sign &&
            survey->run_of[i] < survey->lengths.count) {
            runs += 1.0 / (double)survey->lengths.items[survey->run_of[i]];
            count++;
        }
    }
    return (double)count > 2 * runs + 0.5 || (sign > 0 && runs < 1.5);
}

/* How the lost events that have no cause yet stand to a mark, beside all events. */
struct marked_losses {
    double share; /* of all events that have it */
    int64_t marked, lost;
};

static struct marked_losses count_marked(const struct event_links *links, const struct event_changes *changes,
                                         const struct cause **causes_so_far, unsigned mark)
{
    const struct arrivals *arrivals = links->rows->arrivals;
    struct marked_losses losses = {0};
    double all = 0;
    for (int64_t i = 0; i < arrivals->count; i++) {
        all +=
            arrivals->items[i].counts && arrival_is_of(&arrivals->items[i], links->rows->truth->inputs_read);
        losses.share += arrivals->items[i].counts && (links->marks[i] & mark) != 0;
    }
    for (size_t i = 0; i < changes->count; i++) {
        bool is_lost = causes_so_far[i] == NULL && changes->items[i].sign < 0;
        losses.lost += is_lost;
        losses.marked += is_lost && (links->marks[changes->items[i].ordinal] & mark) != 0;
    }
    losses.share /= GREATER(all, 1);
    return losses;
}

/* At most the chance that so many of the lost events have the mark, if it has nothing to do with their loss.
 */
static double luck_of(struct marked_losses losses)
{
    double log_luck = 0;
    for (int64_t i = 0; i < losses.marked; i++) {
        log_luck += log(losses.share * (double)(losses.lost - i) / (double)(i + 1));
    }
    return exp(log_luck);
}

/* Among losses of another kind, an event may be late by chance. */
static void name_late_events(const struct event_links *links, const struct event_changes *changes,
                             const struct cause **found)
{
    struct marked_losses droppable = count_marked(links, changes, found, EVENT_DROPPABLE);
    struct marked_losses behind = count_marked(links, changes, found, EVENT_BEHIND);
    unsigned marks = EVENT_ON_LATE_TOPIC;
    marks |=
        droppable.marked == droppable.lost || luck_of(droppable) < LATE_BY_LUCK_MAX ? EVENT_DROPPABLE : 0U;
    /* A retry is out of order by nature. */
    marks |= behind.marked == behind.lost &&
                     count_marked(links, changes, found, EVENT_REPEATS).marked < behind.lost &&
                     luck_of(behind) < LATE_BY_LUCK_MAX
                 ? EVENT_BEHIND
                 : 0U;
    for (size_t i = 0; i < changes->count; i++) {
        if (found[i] == NULL && changes->items[i].sign < 0 &&
            (links->marks[changes->items[i].ordinal] & marks) != 0) {
            found[i] = &cause_late_dropped;
        }
    }
}

struct event_causes event_causes_find(const struct event_links *links, const struct event_changes *changes,
                                      const struct event_changes *silent)
{
    const struct arrived_event *arrivals = links->rows->arrivals->items;
    struct event_causes found = {memory_new(changes->count, sizeof(const struct cause *)), true};
    struct run_survey survey = {memory_new(changes->count, sizeof *survey.run_of)};
    bool has_old_versions = false;
    find_runs(&survey, links, changes, silent);
    for (size_t i = 0; i < changes->count; i++) {
        has_old_versions |= arrivals[changes->items[i].ordinal].dedup_role == DEDUP_SUPERSEDED;
        found.is_last_events &= changes->items[i].sign < 0 && !survey.goes_on;
    }
    for (size_t i = 0; i < changes->count; i++) {
        struct event_change change = changes->items[i];
        found.items[i] = cause_of_class(&arrivals[change.ordinal], change.sign, has_old_versions);
    }
    name_late_events(links, changes, found.items);
    for (size_t i = 0; i < changes->count; i++) {
        if (found.items[i] == NULL && changes->items[i].sign < 0 &&
            (links->marks[changes->items[i].ordinal] & EVENT_DEAD_LETTERED) != 0) {
            found.items[i] = &cause_events_missing;
        }
    }
    struct marked_losses repeats = count_marked(links, changes, found.items, EVENT_REPEATS);
    bool is_run = are_runs(&survey, changes, found.items, -1);
    found.has_bare_losses = repeats.lost > 0;
    found.objection = repeats.marked == repeats.lost
                          ? "; each has the ID and the time of an earlier event, so the pipeline may remove "
                            "duplicates that the contract counts"
                      : is_run && !survey.is_seen_to_go_on ? STOPPED_OBJECTION
                                                           : NULL;
    const struct cause *lost = is_run && found.objection == NULL ? &cause_events_lost : &cause_events_missing;
    const struct cause *repeated =
        are_runs(&survey, changes, found.items, 1) ? &cause_events_reprocessed : NULL;
    for (size_t i = 0; i < changes->count; i++) {
        found.items[i] = found.items[i] != NULL       ? found.items[i]
                         : changes->items[i].sign < 0 ? lost
                                                      : repeated;
    }
    free(survey.run_of);
    free(survey.lengths.items);
    return found;
}
