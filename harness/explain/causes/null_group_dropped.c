#include "explain/cause.h"

static bool has_null(struct span group)
{
    bool found = false;
    for (struct unpacker in = unpacker_of(group); unpacker_more(&in);) {
        found |= unpack_span(&in).data == NULL;
    }
    return found;
}

/* Whether it is a null group with no cause yet, in one of these windows. NULL stands for all. */
static bool is_singled_out(const struct comparison *comparison, const struct interner *windows, uint32_t cell)
{
    struct cell_key key = cell_table_key(&comparison->expected, cell);
    return cell_awaits_cause(&comparison->cells.items[cell]) && has_null(key.group) &&
           (windows == NULL || interner_find(windows, INTERNER_KEY(key.window.start_ms)) != INTERNER_ABSENT);
}

static bool explain_together(struct explainer *explainer, struct error *error)
{
    (void)error;
    const struct comparison *comparison = explainer->comparison;
    /* A window whose other cells were published shows that this group was singled out. So do the other
     * windows, if no other group lacks a row. */
    struct interner published = {0};
    bool null_has_rows = false;
    bool others_lack_rows = false;
    for (uint32_t cell = 0; cell < cell_count(comparison); cell++) {
        struct cell_view view = cell_at(comparison, cell);
        null_has_rows |= view.newest != NULL && has_null(view.key.group);
        others_lack_rows |= view.newest == NULL && comparison->cells.items[cell].state == CELL_WRONG &&
                            !has_null(view.key.group);
        if (view.current != NULL) {
            (void)interner_add(&published, INTERNER_KEY(view.key.window.start_ms));
        }
    }
    bool is_shown = false;
    for (uint32_t cell = 0; !null_has_rows && !others_lack_rows && cell < cell_count(comparison); cell++) {
        is_shown |= is_singled_out(comparison, &published, cell);
    }
    for (uint32_t cell = 0; !null_has_rows && cell < cell_count(comparison); cell++) {
        if (is_singled_out(comparison, is_shown ? NULL : &published, cell)) {
            struct wrong_cell wrong;
            wrong_cell_open(&wrong, explainer, cell);
            struct moves all = wrong_cell_select(&wrong, -1, ROLE_COUNTED, 0, 0);
            if (all.count == 0 || wrong_cell_count(&wrong, all, ROLE_PAST_ALLOWED) < all.count) {
                (void)wrong_cell_conclude(&wrong, &cause_null_group_dropped, all, EVIDENCE_EXACT, NULL);
            }
            wrong_cell_close(&wrong);
        }
    }
    interner_free(&published);
    return true;
}

const struct cause cause_null_group_dropped = {
    .name = "null_group_dropped",
    .title = "events that belong to no group were left out",
    .summary = "no row was ever published for a group that is null",
    .remedy =
        "Keep events with a null key under a placeholder key, or leave them out in the contract: where: "
        "{FIELD: {exists: true}}.",
    .explain_together = explain_together,
};
