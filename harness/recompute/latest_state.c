#include "recompute/latest_state.h"

#include "base/interner.h"

struct row_state {
    const struct key_occurrence
        *current;              /* the change that gave it; NULL if there is none, or it was truncated */
    struct change_stamp stamp; /* of that change or truncate */
    bool is_snapshot;
    size_t truncates; /* how many have been dealt with */
    bool has_history;
};

static struct change_stamp stamp_of(const struct key_occurrence *change)
{
    return (struct change_stamp){change->change_ms, change->version, change->is_unique, change->identity};
}

static bool is_earlier(struct change_stamp a, struct change_stamp b)
{
    return a.time_ms != TIME_NONE && a.time_ms < b.time_ms;
}

static bool have_positions(struct change_stamp a, struct change_stamp b)
{
    return !decimal_is_null(a.position) && !decimal_is_null(b.position);
}

/* After a failover, a later change may have a lower position. */
static bool is_before_in_log(struct change_stamp a, struct change_stamp b)
{
    return have_positions(a, b) && a.position.units < b.position.units && !is_earlier(b, a);
}

static bool is_before(struct change_stamp a, struct change_stamp b)
{
    return have_positions(a, b) ? is_before_in_log(a, b) : is_earlier(a, b);
}

static void replace(const struct row_state *row, const struct dedup_outcome *outcome, int64_t ordinal,
                    bool deletes)
{
    if (row->current != NULL && !operation_has_no_row(row->current->operation)) {
        outcome->roles[row->current->ordinal] = deletes ? DEDUP_DELETED : DEDUP_SUPERSEDED;
        outcome->replacements[row->current->ordinal].ordinal = (uint64_t)ordinal & REPLACEMENT_ORDINAL_MAX;
    }
}

/* A truncate lies on one partition, so it is placed among the others' changes by its stamp too. */
static void apply_truncates(struct row_state *row, const struct dedup_outcome *outcome, int64_t until)
{
    const struct truncates *truncates = outcome->truncates;
    for (; row->truncates < truncates->count && truncates->items[row->truncates].ordinal < until;
         row->truncates++) {
        const struct truncate *truncate = &truncates->items[row->truncates];
        if (!is_before(truncate->stamp, row->stamp)) {
            replace(row, outcome, truncate->ordinal, true);
            *row = (struct row_state){NULL, truncate->stamp, false, row->truncates, row->has_history};
        }
    }
}

static bool is_stale(const struct row_state *row, struct change_stamp stamp, bool came_before)
{
    if (row->current == NULL) {
        return is_before(stamp, row->stamp) || (came_before && stamp.is_unique);
    }
    return stamp.identity == row->stamp.identity || is_before_in_log(stamp, row->stamp) ||
           (came_before && (stamp.is_unique || is_earlier(stamp, row->stamp)));
}

void latest_state_assign(const struct key_occurrence *changes, size_t count,
                         const struct dedup_outcome *outcome)
{
    struct row_state *rows = memory_new(count, sizeof *rows);
    bool *follows_delete = memory_new(count, sizeof *follows_delete);
    struct interner seen = {0};
    for (size_t i = 0; i < count; i++) {
        const struct key_occurrence *change = &changes[i];
        struct row_state *row = &rows[change->first];
        struct change_stamp stamp = stamp_of(change);
        if (change->first == i) {
            row->stamp = (struct change_stamp){TIME_NONE, DECIMAL_NULL};
        }
        bool is_redundant = change->operation == OPERATION_TOMBSTONE && follows_delete[change->first];
        follows_delete[change->first] = operation_has_no_row(change->operation);
        if (is_redundant) {
            continue;
        }
        apply_truncates(row, outcome, change->ordinal);
        const uint64_t name[] = {change->first, change->identity};
        size_t known = interner_count(&seen);
        bool came_before = interner_add(&seen, INTERNER_KEY(name)) != known;
        if (is_stale(row, stamp, came_before)) {
            outcome->roles[change->ordinal] = DEDUP_REMOVED;
            if (row->current != NULL && outcome->roles[row->current->ordinal] == DEDUP_UNIQUE) {
                outcome->roles[row->current->ordinal] = DEDUP_KEPT;
            }
            continue;
        }
        bool is_snapshot = change->operation == OPERATION_SNAPSHOT;
        if (row->current != NULL && !is_snapshot && !row->is_snapshot && !have_positions(stamp, row->stamp) &&
            is_earlier(stamp, row->stamp)) {
            outcome->replacements[change->ordinal].is_disputed = true;
            outcome->replacements[row->current->ordinal].is_disputed = true;
        }
        replace(row, outcome, change->ordinal, operation_has_no_row(change->operation));
        outcome->roles[change->ordinal] = row->has_history ? DEDUP_CORRECTS : DEDUP_UNIQUE;
        *row = (struct row_state){change, stamp, is_snapshot, row->truncates, true};
    }
    for (size_t i = 0; i < count; i++) {
        if (changes[i].first == i) {
            apply_truncates(&rows[i], outcome, INT64_MAX);
        }
    }
    interner_free(&seen);
    free(follows_delete);
    free(rows);
}

void latest_state_drop_repeats(struct truncates *truncates)
{
    struct interner seen = {0};
    size_t kept = 0;
    for (size_t i = 0; i < truncates->count; i++) {
        struct truncate truncate = truncates->items[i];
        size_t known = interner_count(&seen);
        truncates->items[kept] = truncate;
        kept +=
            interner_add(&seen, INTERNER_KEY(truncate.stamp.identity)) == known || !truncate.stamp.is_unique;
    }
    truncates->count = kept;
    interner_free(&seen);
}
