#include "checks/expectation.h"

static bool is_listed(const struct text_list *causes, const char *cause)
{
    for (size_t i = 0; i < causes->count; i++) {
        if (strcmp(causes->items[i], cause) == 0) {
            return true;
        }
    }
    return false;
}

/* The first of these causes that the others lack, or NULL. */
static const char *find_unlisted(const struct text_list *causes, const struct text_list *others)
{
    for (size_t i = 0; i < causes->count; i++) {
        if (!is_listed(others, causes->items[i])) {
            return causes->items[i];
        }
    }
    return NULL;
}

static struct text_list failing_causes(struct analysis *analysis)
{
    struct text_list causes = {arena_new(&analysis->arena, analysis->findings.count, sizeof *causes.items)};
    for (size_t i = 0; i < analysis->findings.count; i++) {
        const struct finding *finding = &analysis->findings.items[i];
        if (finding->severity == SEVERITY_FAIL && !is_listed(&causes, finding->cause)) {
            causes.items[causes.count++] = finding->cause;
        }
    }
    return causes;
}

static bool rule(struct ruling *ruling, struct analysis *analysis, const struct expectation *expectation,
                 struct ruling actual)
{
    const char *expected = expected_verdict_names[expectation->verdict];
    const char *found = verdict_names[actual.verdict];
    if (strcmp(expected, found) != 0) {
        /* A run that proved nothing has not shown that the weakness is gone. */
        return ruling_set(ruling, analysis,
                          actual.verdict == VERDICT_INCONCLUSIVE ? VERDICT_INCONCLUSIVE : VERDICT_FAIL,
                          "expected %s, but the verdict is %s: %s", expected, found, actual.summary);
    }
    struct text_list causes = failing_causes(analysis);
    const char *absent = find_unlisted(&expectation->causes, &causes);
    const char *other = expectation->causes.count > 0 ? find_unlisted(&causes, &expectation->causes) : NULL;
    if (other != NULL) {
        return ruling_set(ruling, analysis, VERDICT_FAIL,
                          "it fails as %s, which expect.cause does not name: %s", other, actual.summary);
    }
    if (absent != NULL) {
        return ruling_set(ruling, analysis, VERDICT_FAIL, "expected the cause %s, which no failure has: %s",
                          absent, actual.summary);
    }
    return ruling_set(ruling, analysis, VERDICT_PASS, "the verdict is %s, as expected: %s", found,
                      actual.summary);
}

void expectation_apply(struct judgement *judgement, const struct expectation *expectation)
{
    if (expectation->given) {
        (void)rule(&judgement->overall, judgement->analysis, expectation, judgement->overall);
        LIST_PUSH(judgement->results, (struct check_result){"expect", judgement->overall});
    }
}
