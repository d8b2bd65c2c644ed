/* What events can have in common, as people would say it: "type = refund", "amount < 0", "partition 2". */
#ifndef EXPLAIN_TRAITS_H
#define EXPLAIN_TRAITS_H

#include "compare/cell_record.h"
#include "recompute/ledger.h"

/* Where two traits pick the same events, the earlier class is the one to report. */
enum trait_class {
    TRAIT_EDGE_VALUE, /* negative, zero or null */
    TRAIT_TIME_SPELLING,
    TRAIT_FORM, /* how the record is written, or that it looks like an earlier one */
    TRAIT_GROUP,
    TRAIT_VALUE,
    TRAIT_RANGE,
    TRAIT_PARTITION
};

/* Zero it. */
struct traits {
    struct interner texts; /* each begins with its class */
    struct buffer scratch;
    uint32_t *recent_times; /* hashes of the group and time of recent events */
};

void traits_free(struct traits *traits);

/* Call it for each entry of a walk, in order. Whether an earlier one had the same group and time. */
bool traits_note_time(struct traits *traits, const struct ledger_entry *entry);
void traits_forget_times(struct traits *traits);

struct trait_source {
    const struct metric *metric;
    const struct record *record;
    const struct event *event;
    bool repeats_time;
    bool only_known; /* leave out traits that have no number yet */
};

/* Fills TRAITS_MAX numbers, and leaves the last as INTERNER_ABSENT for a range. */
void traits_list(struct traits *traits, const struct trait_source *source, uint32_t *numbers);
uint32_t traits_add(struct traits *traits, enum trait_class class, const char *text);

static inline enum trait_class trait_class_of(const struct traits *traits, uint32_t trait)
{
    return (enum trait_class)interner_key(&traits->texts, trait).data[0];
}

/* It reads well after "every event with". */
static inline const char *trait_text(const struct traits *traits, uint32_t trait)
{
    return interner_key(&traits->texts, trait).data + 1;
}

/* Whether it is one that code often mishandles. Events share the others by chance much more easily. */
static inline bool trait_is_awkward(const struct traits *traits, uint32_t trait)
{
    enum trait_class class = trait_class_of(traits, trait);
    return class <= TRAIT_FORM || class == TRAIT_RANGE;
}

static inline bool record_has_trait(const struct cell_record *record, uint32_t trait)
{
    bool found = false;
    for (size_t i = 0; i < TRAITS_MAX; i++) {
        found |= record->traits[i] == trait;
    }
    return found;
}

#endif
