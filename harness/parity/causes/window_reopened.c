#include "parity/cause.h"

extern const struct cause cause_window_reopened;

enum {
    LATE_EVENTS_MAX = 64
};

/* Whether the cell holds only late[begin, end): every other counted event is taken away. */
static bool holds_only(struct inquiry *inquiry, struct moves counted, struct moves late, size_t begin,
                       size_t end, struct move *scratch)
{
    struct moves others = {scratch, 0};
    for (size_t i = 0; i < counted.count; i++) {
        uint32_t member = counted.items[i].member;
        if (member < late.items[begin].member || member > late.items[end - 1].member ||
            (inquiry->members[member].roles & ROLE_LATE) == 0) {
            others.items[others.count++] = counted.items[i];
        }
    }
    return inquiry_reproduces(inquiry, others, inquiry->observed);
}

/* Whether some earlier row held all the events that came on time. */
static bool was_finished(struct inquiry *inquiry, struct moves late)
{
    for (const struct published *row = inquiry->standing->current->earlier; row != NULL; row = row->earlier) {
        for (size_t kept = 0; row->values != NULL && kept <= late.count; kept++) {
            if (inquiry_reproduces(inquiry, (struct moves){late.items + kept, late.count - kept},
                                   row->values)) {
                return true;
            }
        }
        if (row->values != NULL && inquiry->inquest->work_left < 0) {
            break;
        }
    }
    return false;
}

/* Whether a figure went a way that counting more events cannot take it. */
static bool went_back(const struct inquiry *inquiry)
{
    for (const struct published *row = inquiry->standing->current->earlier; row != NULL; row = row->earlier) {
        for (size_t i = 0; row->values != NULL && i < inquiry->metric->measure_count; i++) {
            int growth = inquiry->metric->measures[i].kind == MEASURE_MIN ? -1 : 1;
            if (!decimal_is_null(row->values[i]) && !decimal_is_null(inquiry->observed[i]) &&
                decimal_compare(row->values[i], inquiry->observed[i]) * growth > 0) {
                return true;
            }
        }
    }
    return false;
}

static void explain_row(struct inquiry *inquiry)
{
    if (inquiry->observed == NULL || inquiry->standing->current->earlier == NULL) {
        return;
    }
    /* With no sum, a row that merely lacks some late events often looks like the late events alone. */
    if (inquiry->inquest->odds.single >= 1 && !went_back(inquiry)) {
        return;
    }
    struct moves counted = inquiry_select(inquiry, -1, ROLE_COUNTED, 0, 0);
    struct moves late = inquiry_select(inquiry, -1, ROLE_COUNTED, ROLE_LATE, 0);
    struct move *scratch = arena_new(&inquiry->arena, counted.count, sizeof *scratch);
    struct moves named = {0};
    size_t fits = 0;
    for (size_t begin = 0; late.count < counted.count && begin < late.count; begin++) {
        for (size_t end = late.count <= LATE_EVENTS_MAX ? begin + 1 : late.count;
             end <= late.count && inquiry->inquest->work_left >= 0; end++) {
            if (holds_only(inquiry, counted, late, begin, end, scratch)) {
                named.items = fits++ == 0 ? late.items + begin : named.items;
                named.count = (size_t)(late.items + end - named.items);
            }
        }
    }
    /* Dropping the late events may give the same count, and is the plainer story. */
    if (fits > 0 && !inquiry_reproduces(inquiry, late, inquiry->observed) && was_finished(inquiry, late)) {
        (void)inquiry_conclude(inquiry, &cause_window_reopened, named,
                               fits == 1 ? EVIDENCE_EXACT : EVIDENCE_CANDIDATES, NULL);
    }
}

const struct cause cause_window_reopened = {
    .name = "window_reopened",
    .summary = "late events opened a finished window anew, and their row replaced the right one",
    .remedy =
        "Keep the window's state as long as it accepts events, and keep the stream time across restarts.",
    .explain_row = explain_row,
};
