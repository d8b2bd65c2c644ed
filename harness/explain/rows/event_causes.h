/* Why each event of a fit was mishandled, from what the records say of it and of its neighbours. */
#ifndef EXPLAIN_ROWS_EVENT_CAUSES_H
#define EXPLAIN_ROWS_EVENT_CAUSES_H

#include "explain/cause.h"
#include "explain/rows/row_search.h"

struct event_causes {
    const struct cause *
        *items;           /* for each change; NULL for an event that was counted twice, for no known reason */
    bool is_last_events;  /* all that it lacks is the end of each partition */
    bool has_bare_losses; /* some events are absent, and the records give no reason */
    const char *objection; /* what speaks against a restart, as the end of a detail; or NULL */
};

/* Release it with free(causes.items). */
struct event_causes event_causes_find(const struct event_links *links, const struct event_changes *changes,
                                      const struct event_changes *silent);

#endif
