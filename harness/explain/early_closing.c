#include "explain/early_closing.h"

#include "explain/offset_order.h"

enum {
    CUT_WINDOWS_MIN = 3
};

/* Whether the cell lacks the last events of a partition, and counts earlier ones. */
static bool lacks_its_end(const struct explainer *explainer, const struct compared_cell *compared)
{
    const struct cell_record *first = NULL;
    bool counts_earlier = false;
    for (uint32_t i = 0; first == NULL && i < compared->record_count; i++) {
        first = record_is_named_for(explainer, &compared->records[i], &cause_events_lost)
                    ? &compared->records[i]
                    : NULL;
    }
    for (uint32_t i = 0; first != NULL && i < compared->record_count; i++) {
        const struct cell_record *record = &compared->records[i];
        if (record->partition == first->partition &&
            (record->roles & (ROLE_COUNTED | ROLE_CLEARED | ROLE_HAS_DUPLICATES)) ==
                (ROLE_COUNTED | ROLE_CLEARED)) {
            if (record > first) {
                return false;
            }
            counts_earlier = true;
        }
    }
    return counts_earlier;
}

/* Whether the cell counts an event that came after one that it lacks, on the same partition. */
static bool resumes(const struct explainer *explainer, const struct compared_cell *compared,
                    struct interner *all_lacking)
{
    struct interner lacking = {0}; /* partitions */
    bool found = false;
    for (uint32_t i = 0; i < compared->record_count; i++) {
        const struct cell_record *record = &compared->records[i];
        if (record_is_named_for(explainer, record, &cause_events_lost) ||
            record_is_named_for(explainer, record, &cause_window_missing)) {
            (void)interner_add(&lacking, INTERNER_KEY(record->partition));
            (void)interner_add(all_lacking, INTERNER_KEY(record->partition));
        } else if ((record->roles & (ROLE_COUNTED | ROLE_CLEARED | ROLE_HAS_DUPLICATES)) ==
                   (ROLE_COUNTED | ROLE_CLEARED)) {
            found |= interner_find(&lacking, INTERNER_KEY(record->partition)) != INTERNER_ABSENT;
        }
    }
    interner_free(&lacking);
    return found;
}

/* In sparse traffic a window that closes early lacks whole cells, and some partitions in the others. After a
 * restart or a skipped run of offsets, some cell would go on counting. */
static bool lacks_slower_partitions(const struct explainer *explainer)
{
    const struct comparison *comparison = explainer->comparison;
    const struct cell *cells = comparison->expected.cells.items;
    struct interner lacking = {0};
    int64_t cut_windows = 0;
    int64_t cut_to_ms = TIME_NONE;
    bool goes_on = false;
    for (size_t begin = 0, end = 0; begin < comparison->cells.count; begin = end) {
        struct window window = cells[begin].window;
        bool has_row = false;
        bool is_cut = false;
        for (; end < comparison->cells.count && cells[end].window.start_ms == window.start_ms; end++) {
            const struct compared_cell *compared = &comparison->cells.items[end];
            has_row |= compared->current != NULL;
            is_cut |= (compared->state == CELL_WRONG && compared->newest == NULL) ||
                      lacks_its_end(explainer, compared);
            goes_on |= resumes(explainer, compared, &lacking);
        }
        if (has_row && is_cut && window.start_ms >= cut_to_ms) {
            cut_windows++;
            cut_to_ms = window.end_ms;
        }
    }
    bool has_several = interner_count(&lacking) > 1;
    interner_free(&lacking);
    return cut_windows >= CUT_WINDOWS_MIN && has_several && !goes_on;
}

bool early_closing_is_seen(struct explainer *explainer)
{
    const struct comparison *comparison = explainer->comparison;
    int64_t lost = 0;
    int64_t overtaken = 0;
    int64_t cut_windows = 0;
    int64_t cut_to_ms = TIME_NONE;
    for (size_t at = 0; at < comparison->cells.count; at++) {
        const struct compared_cell *compared = &comparison->cells.items[at];
        struct window window = comparison->expected.cells.items[at].window;
        bool is_cut = lacks_its_end(explainer, compared);
        if (is_cut && window.start_ms >= cut_to_ms) {
            cut_windows++;
            cut_to_ms = window.end_ms;
        }
        for (uint32_t i = 0; i < compared->record_count; i++) {
            const struct cell_record *record = &compared->records[i];
            bool is_lost = record_is_blamed_for(explainer, record, &cause_events_lost);
            lost += is_lost;
            overtaken += is_lost && (record->roles & ROLE_OVERTAKEN) != 0;
        }
    }
    /* Rows that are lost on their way out leave counted events between the absent ones. */
    return cut_windows >= CUT_WINDOWS_MIN || (lost > 0 && overtaken == lost) ||
           (lacks_slower_partitions(explainer) &&
            (lost > 0 || !offset_order_is_scattered(explainer, &cause_window_missing, NULL)));
}
