#include "report/worst_first.h"

#include <math.h>

size_t ranking_measure(const struct metric *metric)
{
    for (size_t i = 0; i < metric->measure_count; i++) {
        if (metric->measures[i].kind == MEASURE_SUM) {
            return i;
        }
    }
    return 0;
}

struct cell_error cell_error_of(const struct metric *metric, const struct decimal *expected,
                                const struct decimal *published)
{
    struct cell_error error = {0};
    for (size_t i = 0; metric != NULL && i < metric->measure_count; i++) {
        long double should_be = expected != NULL ? figure_or_zero(expected[i]) : 0;
        long double gap = (published != NULL ? figure_or_zero(published[i]) : 0) - should_be;
        double drift = (double)(should_be != 0 ? gap / fabsl(should_be) : (gap > 0) - (gap < 0));
        if (gap != 0 && i == ranking_measure(metric)) {
            return (struct cell_error){(double)fabsl(gap), drift};
        }
        error.drift = fabs(drift) > fabs(error.drift) ? drift : error.drift;
    }
    return error;
}

int cell_error_compare(struct cell_error a, struct cell_error b)
{
    int order = ORDER(b.size, a.size);
    return order != 0 ? order : ORDER(fabs(b.drift), fabs(a.drift));
}

static struct cell_error error_of_finding(const struct finding *finding)
{
    return cell_error_of(finding->metric, finding->expected, finding->observed);
}

size_t bug_list_worst(const struct bug *bug, const struct finding **worst, size_t most)
{
    size_t count = 0;
    for (const struct finding *next = bug->findings; next < bug->findings + bug->count; next++) {
        struct cell_error error = error_of_finding(next);
        size_t place = count;
        count += count < most;
        for (; place > 0 && cell_error_compare(error, error_of_finding(worst[place - 1])) < 0; place--) {
            if (place < most) {
                worst[place] = worst[place - 1];
            }
        }
        if (place < most) {
            worst[place] = next;
        }
    }
    return count;
}

struct ranked_bug {
    const struct bug *bug;
    const struct bug *first_alike; /* in severity, check and metric */
    const struct finding *worst;
};

static int by_worst_cell(const void *left, const void *right)
{
    const struct ranked_bug *a = left;
    const struct ranked_bug *b = right;
    int order = ORDER(a->first_alike, b->first_alike);
    order = order != 0 ? order : ORDER(a->worst->cell.group.data != NULL, b->worst->cell.group.data != NULL);
    order = order != 0 ? order : cell_error_compare(error_of_finding(a->worst), error_of_finding(b->worst));
    if (order == 0 && a->worst->cell.group.data != NULL && a->worst->metric->query == NULL) {
        order = cell_key_compare(a->worst->cell, b->worst->cell);
    }
    return order != 0 ? order : ORDER(a->bug, b->bug);
}

static bool are_alike(const struct finding *a, const struct finding *b)
{
    return a->severity == b->severity && a->metric == b->metric && strcmp(a->check, b->check) == 0;
}

const struct bug *bugs_by_worst_cell(const struct judgement *judgement, struct arena *arena)
{
    size_t count = judgement->bugs.count;
    struct ranked_bug *ranked = arena_new(arena, count, sizeof *ranked);
    struct bug *bugs = arena_new(arena, count, sizeof *bugs);
    for (size_t i = 0; i < count; i++) {
        const struct bug *bug = &judgement->bugs.items[i];
        ranked[i] = (struct ranked_bug){bug, judgement->bugs.items, bug->findings};
        while (!are_alike(ranked[i].first_alike->findings, bug->findings)) {
            ranked[i].first_alike++;
        }
        (void)bug_list_worst(bug, &ranked[i].worst, 1);
    }
    memory_sort(ranked, count, sizeof *ranked, by_worst_cell);
    for (size_t i = 0; i < count; i++) {
        bugs[i] = *ranked[i].bug;
    }
    return bugs;
}
