/* The counted entries of the groups that have a wrong cell. No other idea of time moves an event to another
 * group, so when few groups are wrong, such an idea can be dismissed without walking the whole ledger. */
#ifndef PARITY_EXTRACT_H
#define PARITY_EXTRACT_H

#include "parity/comparison.h"

struct extract {
    const struct comparison *comparison;
    bool *holds; /* for each group; NULL if they are so many that the ledger serves as well */
    struct spool entries;
};

void extract_init(struct extract *extract, const struct comparison *comparison);
void extract_release(struct extract *extract);

static inline bool extract_holds(const struct extract *extract, uint32_t group)
{
    return extract->holds != NULL && extract->holds[group];
}

/* Offer it every entry of the ledger, in order. */
MUST_USE bool extract_offer(struct extract *extract, const struct entry *entry, struct error *error);

/* Visits at least the counted entries of the wrong cells' groups. Only their ordinal, times, group and values
 * can be relied on. */
MUST_USE bool extract_walk(const struct extract *extract, entry_visitor *visit, void *context,
                           struct error *error);

#endif
