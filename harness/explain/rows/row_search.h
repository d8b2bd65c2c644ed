/* What the search for a query's wrong rows found. The packet keeps it, with the answers that bear it out, so
 * the same findings come again with no query run. */
#ifndef EXPLAIN_ROWS_ROW_SEARCH_H
#define EXPLAIN_ROWS_ROW_SEARCH_H

#include "explain/rows/event_links.h"

struct row_explanation {
    struct event_changes fit;    /* gives the whole published answer; empty if nothing was found */
    struct event_changes others; /* events that fit as well as some of those */
    struct event_changes silent; /* after the fit's first event, but change no row */
    bool is_sure;
    struct event_changes late;      /* if there is no fit: the droppable events that fit best */
    struct event_changes droppable; /* and all of them */
};

/* Searches if the truth is running, and else reads what the packet keeps. Release it even if this fails. */
MUST_USE bool row_search_run(struct row_explanation *found, struct row_comparison *rows,
                             const struct event_links *links, struct error *error);
void row_explanation_release(struct row_explanation *found);

#endif
