/* One repair, as every destination needs it, and the record that it leaves. */
#ifndef REPAIR_RESTATEMENT_H
#define REPAIR_RESTATEMENT_H

#include "repair/columns.h"

struct restatement_plan {
    const struct rebuild *rebuild;
    const struct repair_columns *columns;
    const char *table;
    const char *approver;
    int64_t at_ms;
    const char *packet; /* by its absolute path */
    bool forced;        /* replace whatever is there */
    bool allows_trigger_deletes;
};

enum {
    RESTATEMENT_FIELDS = 7
};

struct restatement_field {
    const char *name;
    const char *text; /* may be NULL */
    bool is_windows;  /* then it has no text: see restatement_write_windows */
};

/* Each is NULL if there is none. */
const char *restatement_version_text(const struct restatement_plan *restatement, struct arena *arena);
const char *restatement_cause_text(const struct restatement_plan *restatement, struct arena *arena);

/* All that is recorded but the time and the counts of rows. */
void restatement_describe(const struct restatement_plan *restatement, struct arena *arena,
                          struct restatement_field fields[RESTATEMENT_FIELDS]);

/* Appends the JSON of the field `windows` to a long text (see spill_settle_text). */
void restatement_write_windows(const struct restatement_plan *restatement, struct spool *text);

#endif
