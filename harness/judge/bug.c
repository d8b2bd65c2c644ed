#include "judge/bug.h"

#include "base/paged_order.h"
#include "compare/comparison.h"

static int in_report_order(const void *left, const void *right)
{
    const struct finding *a = left;
    const struct finding *b = right;
    int order = a->severity != b->severity ? ORDER(a->severity, b->severity) : strcmp(b->check, a->check);
    order = order != 0 ? order : ORDER((uintptr_t)a->metric, (uintptr_t)b->metric);
    order = order != 0 ? order : strcmp(a->cause, b->cause);
    order = order != 0 ? order : cell_key_compare(a->cell, b->cell);
    return order != 0 ? order : strverscmp(a->detail, b->detail);
}

static bool are_of_one_bug(const struct finding *a, const struct finding *b)
{
    return a->severity == b->severity && a->metric == b->metric && strcmp(a->check, b->check) == 0 &&
           strcmp(a->cause, b->cause) == 0;
}

bool bug_next(const struct findings *findings, struct bug *bug)
{
    size_t first = bug->findings != NULL ? (size_t)(bug->findings - findings->items) + bug->count : 0;
    if (first == findings->count) {
        return false;
    }
    *bug = (struct bug){&findings->items[first]};
    for (size_t i = first; i < findings->count && are_of_one_bug(bug->findings, &findings->items[i]); i++) {
        const struct finding *finding = &findings->items[i];
        bug->count++;
        bug->cells += finding->cell_count;
        bug->sure_cells += finding->evidence <= EVIDENCE_EXACT ? finding->cell_count : 0;
        bug->has_candidates |= finding->evidence == EVIDENCE_CANDIDATES;
    }
    return true;
}

static int worst_first(const void *left, const void *right)
{
    const struct bug *a = left;
    const struct bug *b = right;
    int order = ORDER(a->findings->severity, b->findings->severity);
    order = order != 0 ? order : ORDER(b->cells, a->cells);
    return order != 0 ? order : ORDER(a->findings, b->findings);
}

struct bugs bugs_find(struct findings *findings)
{
    struct bugs bugs = {0};
    PAGED_SORT(findings->pager, *findings, in_report_order);
    for (struct bug bug = {0}; bug_next(findings, &bug);) {
        LIST_PUSH(bugs, bug);
    }
    LIST_SORT(bugs, worst_first);
    return bugs;
}
