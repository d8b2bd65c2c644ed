#include "compare/published_rows.h"
#include "explain/cause.h"

/* These have no stage: a check finds them, or the reader of the rows does. */
const struct cause cause_assert_failed = {.name = "assert_failed"};
const struct cause cause_dead_letter_missing = {.name = "dead_letter_missing"};
const struct cause cause_mixed_versions = {.name = "mixed_versions"};
const struct cause cause_pipeline_died = {.name = "pipeline_died"};
const struct cause cause_unreadable_row = {.name = CAUSE_UNREADABLE_ROW,
                                           .title = "published rows could not be read"};

#define CAUSE_ADDRESS(cause) &(cause),
const struct cause *const causes[] = {FOR_EACH_CAUSE(CAUSE_ADDRESS) NULL};

const struct cause *cause_named(const char *name)
{
    static const struct cause unknown = {0};
    const struct cause *const *cause = causes;
    while (*cause != NULL && strcmp((*cause)->name, name) != 0) {
        cause++;
    }
    return *cause != NULL ? *cause : &unknown;
}

struct finding *cause_report(const struct cause *cause, struct analysis *analysis, struct finding finding)
{
    finding.cause = cause->name;
    finding.remedy = cause->remedy;
    findings_add(&analysis->findings, finding);
    return &analysis->findings.items[analysis->findings.count - 1];
}
