#include "cli/repair_plan.h"

enum {
    WINDOWS_SHOWN = 20
};

static void list_windows(struct listing *listing, const char *name, const char *title,
                         const struct rebuilt_window *windows, size_t count)
{
    size_t shown = listing->form == LISTING_TEXT ? LESSER(count, WINDOWS_SHOWN) : count;
    listing_open(listing, name, title);
    for (const struct rebuilt_window *window = windows; shown > 0 && window < windows + shown; window++) {
        listing_time(listing, "window_start", window->window.start_ms);
        listing_integer(listing, "wrong_cells", window->wrong);
        if (window->held != NULL) {
            listing_text(listing, "reason", window->held);
        } else {
            listing_integer(listing, "rows_before", window->rows_before);
            listing_integer(listing, "rows_after", window->rows);
        }
        listing_texts(listing, "causes", window->causes, SIZE_MAX);
        listing_end_row(listing);
    }
    listing_close(listing);
    if (shown < count) {
        listing_say(listing, "  and %zu more; --json lists them all", count - shown);
    }
}

void repair_plan_list(struct listing *listing, const struct swap *swap, enum repair_progress progress)
{
    static const char *const states[] = {"nothing_to_do", "planned", "done_already", "applied"};
    const struct rebuild *rebuild = swap->rebuild;
    const struct shape *shape = swap->shape;
    struct swap_field fields[SWAP_FIELDS];
    listing_open_record(listing, NULL, NULL);
    swap_describe(swap, &listing->arena, fields);
    if (listing->form == LISTING_JSON) {
        listing_text(listing, "state", states[progress]);
        listing_integer(listing, "accepted_cells", rebuild->accepted);
    }
    if (listing->form == LISTING_JSON || progress != REPAIR_NOTHING_TO_DO) {
        for (size_t i = 0; i < SWAP_FIELDS; i++) {
            if (!fields[i].is_json) {
                listing_text(listing, fields[i].name, fields[i].text);
            }
        }
        struct text_list names = {arena_new(&listing->arena, shape->columns.count, sizeof(char *))};
        for (; names.count < shape->columns.count; names.count++) {
            names.items[names.count] = shape->columns.items[names.count].name;
        }
        listing_texts(listing, "columns", names, SIZE_MAX);
        listing_texts(listing, "columns_reset", (struct text_list){shape->others.items, shape->others.count},
                      SIZE_MAX);
    }
    listing_close(listing);
    list_windows(listing, "windows", "Windows to swap", rebuild->windows.items, rebuild->windows.count);
    list_windows(listing, "held", "Windows that cannot be rebuilt whole", rebuild->held.items,
                 rebuild->held.count);
}
