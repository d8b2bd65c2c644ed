#include "parity/cause.h"

extern const struct cause cause_null_group_dropped;

static bool has_null(struct span group)
{
    bool found = false;
    for (struct unpacker in = unpacker_of(group); unpacker_more(&in);) {
        found |= unpack_span(&in).data == NULL;
    }
    return found;
}

static bool explain_together(struct inquest *inquest, struct error *error)
{
    (void)error;
    const struct comparison *comparison = inquest->comparison;
    for (uint32_t cell = 0; cell < comparison->standings.count; cell++) {
        if (comparison->standings.items[cell].newest != NULL &&
            has_null(sheet_group(&comparison->sheet, cell))) {
            return true;
        }
    }
    /* Only a window whose other cells were published shows that this group was singled out. */
    struct interner published = {0};
    for (uint32_t cell = 0; cell < comparison->standings.count; cell++) {
        if (comparison->standings.items[cell].current != NULL) {
            (void)interner_add(&published, INTERNER_KEY(comparison->sheet.cells.items[cell].window.start_ms));
        }
    }
    for (uint32_t cell = 0; cell < comparison->standings.count; cell++) {
        const struct standing *standing = &comparison->standings.items[cell];
        if (cell_awaits_cause(standing) && has_null(sheet_group(&comparison->sheet, cell)) &&
            interner_find(&published, INTERNER_KEY(comparison->sheet.cells.items[cell].window.start_ms)) !=
                INTERNER_ABSENT) {
            struct inquiry inquiry;
            inquiry_open(&inquiry, inquest, cell);
            struct moves all = inquiry_select(&inquiry, -1, ROLE_COUNTED, 0, 0);
            if (all.count == 0 || inquiry_count(&inquiry, all, ROLE_PAST_ALLOWED) < all.count) {
                (void)inquiry_conclude(&inquiry, &cause_null_group_dropped, all, EVIDENCE_EXACT, NULL);
            }
            inquiry_close(&inquiry);
        }
    }
    interner_free(&published);
    return true;
}

const struct cause cause_null_group_dropped = {
    .name = "null_group_dropped",
    .summary = "no row was ever published for a group that is null",
    .remedy = "Keep events with a null key under a stand-in key, or leave them out in the contract: where: "
              "{FIELD: {exists: true}}.",
    .explain_together = explain_together,
};
