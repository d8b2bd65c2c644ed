#include "explain/cause.h"

/* A job that keeps rows by key forgets a deleted one once the row is made again. */
static struct moves select_still_deleted(struct wrong_cell *cell)
{
    struct moves moves = wrong_cell_select(cell, +1, ROLE_COUNTED | ROLE_SUPERSEDED, 0, 0);
    struct interner later = {0};
    size_t first = moves.count;
    for (size_t i = moves.count; i-- > 0;) {
        const struct cell_record *record = moved_record(cell, moves, i);
        size_t known = interner_count(&later);
        if (interner_add(&later, INTERNER_KEY(record->identity)) == known &&
            (record->roles & ROLE_DELETED) != 0) {
            moves.items[--first] = moves.items[i];
        }
    }
    interner_free(&later);
    return (struct moves){moves.count > 0 ? moves.items + first : NULL, moves.count - first};
}

static void propose(struct wrong_cell *cell)
{
    if ((cell->compared->roles & ROLE_DELETED) != 0) {
        wrong_cell_offer(
            cell, (struct family){&cause_delete_ignored, SHAPE_ALL, .moves = select_still_deleted(cell)});
    }
}

/* Deletes or updates that came late and were not applied look like late events. Lateness is not the cause if
 * those that came in time were not applied either, nor for deletes if no other late change was left out. */
static bool review(struct explainer *explainer, struct error *error)
{
    (void)error;
    const struct cause *const causes_by_kind[] = {&cause_stale_correction, &cause_delete_ignored};
    struct findings *findings = &explainer->comparison->analysis->findings;
    size_t timely[2] = {0};
    size_t late = 0;
    size_t late_deletes = 0;
    for (size_t i = explainer->first_finding; i < findings->count; i++) {
        late += findings->items[i].cause == cause_late_dropped.name;
        for (size_t kind = 0; kind < COUNT_OF(causes_by_kind); kind++) {
            timely[kind] += findings->items[i].cause == causes_by_kind[kind]->name &&
                            findings->items[i].evidence == EVIDENCE_EXACT;
        }
    }
    for (size_t i = 0; i < explainer->late_changes.count; i++) {
        late_deletes += explainer->late_changes.items[i].are_deletes;
    }
    for (size_t i = 0; i < explainer->late_changes.count; i++) {
        const struct late_changes *changes = &explainer->late_changes.items[i];
        const struct cause *cause = causes_by_kind[changes->are_deletes];
        struct finding *finding = &findings->items[changes->finding];
        if (timely[changes->are_deletes] > 0 || (changes->are_deletes && late_deletes == late)) {
            finding->cause = cause->name;
            finding->remedy = cause->remedy;
            finding->detail = arena_printf(&explainer->comparison->analysis->arena,
                                           "%s; the change came after the window had ended", cause->summary);
        }
    }
    return true;
}

const struct cause cause_delete_ignored = {
    .name = "delete_ignored",
    .title = "rows that had been deleted were still counted",
    .summary = "rows were still counted after a delete, a tombstone or a truncate had removed them",
    .remedy = "Read the input as a changelog, and take a deleted row out of its window. A delete may give "
              "only the row's key, so keep each row's last state.",
    .names_duplicates = true,
    .counted_roles = ROLE_DELETED,
    .propose = propose,
    .review = review,
};
