#include "explain/late_context.h"

#include "compare/cell_walk.h"

void late_context_add_correction(struct explainer *explainer, const struct cell_record *correction)
{
    /* In a change stream each version knows the change that replaced it. */
    uint64_t name = explainer->comparison->metric->input->changes != CHANGES_NONE
                        ? (uint64_t)correction->ordinal
                        : correction->identity;
    if (interner_add(&explainer->corrected, INTERNER_KEY(name)) == explainer->corrections.count) {
        PAGED_PUSH(explainer->comparison->analysis->pager, explainer->corrections, *correction);
    }
}

/* Whether the record is the cell's last version of its event, and does not count. Ask from the last record
 * back. */
static bool is_corrected_away(const struct cell_record *record, struct interner *met)
{
    size_t known = interner_count(met);
    return (record->roles & (ROLE_COUNTED | ROLE_SUPERSEDED)) != 0 &&
           interner_add(met, INTERNER_KEY(record->identity)) == known && (record->roles & ROLE_COUNTED) == 0;
}

/* Whether the correction that counts in the place of this record came before it, and so cannot have been late
 * to take it away. */
static bool was_corrected_before(const struct compared_cell *compared, size_t index)
{
    enum {
        RECORDS_SEARCHED = 256
    };
    for (size_t i = index; i-- > 0 && index - i <= RECORDS_SEARCHED;) {
        if (compared->records[i].identity == compared->records[index].identity &&
            (compared->records[i].roles & ROLE_CORRECTS) != 0) {
            return true;
        }
    }
    return false;
}

bool late_context_needs_corrections(const struct explainer *explainer)
{
    bool found = false;
    for (size_t cell = 0; !found && cell < explainer->comparison->cells.count; cell++) {
        const struct compared_cell *compared = &explainer->comparison->cells.items[cell];
        struct interner met = {0};
        found = explainer->comparison->metric->input->changes != CHANGES_NONE && compared->record_count > 0 &&
                (compared->roles & ROLE_SUPERSEDED) != 0;
        for (size_t i = compared->record_count;
             !found && (compared->roles & ROLE_SUPERSEDED) != 0 && i-- > 0;) {
            found = is_corrected_away(&compared->records[i], &met) && !was_corrected_before(compared, i);
        }
        interner_free(&met);
    }
    return found;
}

static void retract_late(struct cell_record *record, const struct cell_record *correction, unsigned lateness)
{
    record->roles |=
        ROLE_RETRACTED_LATE | lateness | (correction->roles & (ROLE_ON_PURPOSE | ROLE_ON_LATE_TOPIC));
    record->watermark_ms = correction->watermark_ms;
    record->moved_by = correction->moved_by;
}

/* A row that changes again and again stays in a closed window as it was at the close. That version has the
 * lateness of the change that replaced it, unless the row's latest state is in the cell, and stands for it.
 */
static void date_changes(const struct explainer *explainer, struct compared_cell *compared, int64_t end_ms)
{
    const struct comparison *comparison = explainer->comparison;
    struct interner decided = {0};
    for (size_t i = compared->record_count; i-- > 0;) {
        struct cell_record *record = &compared->records[i];
        uint64_t replaced_by = ledger_replacement(comparison->analysis->ledger, record->ordinal).ordinal;
        uint32_t number = interner_find(&explainer->corrected, INTERNER_KEY(replaced_by));
        const struct cell_record *change =
            number != INTERNER_ABSENT ? &explainer->corrections.items[number] : NULL;
        unsigned lateness = change != NULL ? lateness_roles(comparison, change->watermark_ms, end_ms) : 0;
        bool is_version = (record->roles & ROLE_SUPERSEDED) != 0;
        bool came_in_time = is_version && (record->roles & ROLE_PAST_ALLOWED) == 0;
        record->roles |= is_version && (lateness & ROLE_PAST_ALLOWED) == 0 ? ROLE_REPLACED_IN_TIME : 0U;
        size_t known = interner_count(&decided);
        if ((came_in_time || (record->roles & ROLE_COUNTED) != 0) &&
            interner_add(&decided, INTERNER_KEY(record->identity)) == known && came_in_time &&
            lateness != 0) {
            retract_late(record, change, lateness);
        }
    }
    interner_free(&decided);
}

/* A version stays in its cell if the correction that would take it away, to another cell or to none, comes
 * too late for that cell. It then has the correction's lateness. */
static void date_retractions(const struct explainer *explainer, struct compared_cell *compared,
                             int64_t end_ms)
{
    struct interner replaced = {0};
    for (size_t i = compared->record_count; i-- > 0;) {
        struct cell_record *record = &compared->records[i];
        uint32_t number = interner_find(&explainer->corrected, INTERNER_KEY(record->identity));
        if (number == INTERNER_ABSENT || !is_corrected_away(record, &replaced)) {
            continue;
        }
        const struct cell_record *correction = &explainer->corrections.items[number];
        unsigned lateness = lateness_roles(explainer->comparison, correction->watermark_ms, end_ms);
        if (lateness != 0 && correction->ordinal > record->ordinal) {
            retract_late(record, correction, lateness);
        }
    }
    interner_free(&replaced);
}

static int ascending(const void *left, const void *right)
{
    return ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

bool late_context_apply(struct explainer *explainer, struct error *error)
{
    const struct comparison *comparison = explainer->comparison;
    LIST(int64_t) watermark_events = {0};
    for (size_t cell = 0; cell < comparison->cells.count; cell++) {
        struct compared_cell *compared = &comparison->cells.items[cell];
        (comparison->metric->input->changes != CHANGES_NONE ? date_changes : date_retractions)(
            explainer, compared, comparison->expected.cells.items[cell].window.end_ms);
        for (size_t i = 0; i < compared->record_count; i++) {
            struct cell_record *record = &compared->records[i];
            /* Late records have claimed their side records first. */
            record->roles |=
                side_topic_take(&comparison->analysis->late, record->side_record, record->ordinal)
                    ? ROLE_ON_LATE_TOPIC
                    : 0U;
            if ((record->roles & ROLE_LATE) != 0) {
                LIST_PUSH(watermark_events, record->moved_by);
            }
        }
    }
    LIST_SORT(watermark_events, ascending);
    for (size_t i = 0; i < watermark_events.count; i++) {
        watermark_events
            .items[interner_add(&explainer->watermark_events, INTERNER_KEY(watermark_events.items[i]))] =
            watermark_events.items[i];
    }
    bool ok = analysis_name_events(comparison->analysis, &comparison->analysis->arena, watermark_events.items,
                                   interner_count(&explainer->watermark_events),
                                   &explainer->watermark_event_names, error);
    free(watermark_events.items);
    return ok;
}

const char *late_context_event_name(const struct explainer *explainer, int64_t ordinal)
{
    return explainer->watermark_event_names
        .items[interner_find(&explainer->watermark_events, INTERNER_KEY(ordinal))];
}
