/* The one order in which every report ranks what is wrong: by severity, then by how far off the metric's
 * first sum (the money) is, or failing one its first measure. A query's rows have no size, and go by their
 * keys. */
#ifndef REPORT_WORST_FIRST_H
#define REPORT_WORST_FIRST_H

#include "judge/judgement.h"

struct cell_error {
    double size; /* of the difference in the measure that ranks */
    /* That difference as a share of the expected figure, with its sign; if there is none, the greatest of the
     * other measures'. A figure that one side lacks, or that should be zero, is wholly off. */
    double drift;
};

size_t ranking_measure(const struct metric *metric);

/* Either side is NULL if it has no figures. */
struct cell_error cell_error_of(const struct metric *metric, const struct decimal *expected,
                                const struct decimal *published);

/* Negative if `a` is the worse. Callers break a tie by cell_key_compare. */
int cell_error_compare(struct cell_error a, struct cell_error b);

/* Fills `worst` with up to `most` of the bug's findings, and returns how many. */
size_t bug_list_worst(const struct bug *bug, const struct finding **worst, size_t most);

/* The judgement's bugs, with those of one metric together and in the order of their worst cells. */
const struct bug *bugs_by_worst_cell(const struct judgement *judgement, struct arena *arena);

#endif
