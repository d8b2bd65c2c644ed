/* One repair, as every destination needs it, and the record that it leaves. */
#ifndef REPAIR_SWAP_H
#define REPAIR_SWAP_H

#include "repair/shape.h"

#define RESTATEMENTS_TABLE "paritydrill_restatements"

struct swap {
    const struct rebuild *rebuild;
    const struct shape *shape;
    const char *table;
    const char *approver;
    int64_t at_ms;
    bool forced; /* replace whatever is there */
};

enum {
    SWAP_FIELDS = 7
};

struct swap_field {
    const char *name;
    const char *text; /* may be NULL */
    bool is_json;
};

/* Each is NULL if there is none. */
const char *swap_version_text(const struct swap *swap, struct arena *arena);
const char *swap_cause_text(const struct swap *swap, struct arena *arena);

/* All that is recorded but the time and the counts of rows. */
void swap_describe(const struct swap *swap, struct arena *arena, struct swap_field fields[SWAP_FIELDS]);

/* The same, with the time, as one line of JSON. */
void swap_write_json(struct buffer *out, const struct swap *swap);

/* The rebuilt rows, as JSON Lines. */
MUST_USE bool swap_write_rows(struct buffer *out, const struct swap *swap, struct error *error);

#endif
