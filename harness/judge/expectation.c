#include "judge/expectation.h"

#include "explain/cause.h"

static bool is_listed(const struct text_list *names, const char *cause)
{
    for (size_t i = 0; i < names->count; i++) {
        if (strcmp(names->items[i], cause) == 0) {
            return true;
        }
    }
    return false;
}

static bool check_causes(const struct node *given, struct error *error)
{
    const struct node *item = keys_first(given);
    while (item != NULL && cause_named(item->text.data)->name != NULL) {
        item = keys_next(given, item);
    }
    if (item != NULL) {
        LIST(const char *) names = {0};
        for (const struct cause *const *cause = causes; *cause != NULL; cause++) {
            LIST_PUSH(names, (*cause)->name);
        }
        LIST_PUSH(names, NULL);
        keys_unknown(&(struct reader){.error = error}, item, "cause", names.items);
        free(names.items);
    }
    return item == NULL;
}

bool expectation_check(const struct setup *setup, struct error *error)
{
    const struct node *accepted = node_find(setup->roots[DOCUMENT_PIPELINE], "expect");
    for (const struct node *item = accepted != NULL ? accepted->first : NULL; item != NULL;
         item = item->next) {
        if (!check_causes(item, error)) {
            return false;
        }
    }
    return setup->scenario == NULL || setup->scenario->expect.causes.count == 0 ||
           check_causes(setup->scenario->expect.cause_node, error);
}

/* The first of these causes that the others lack, or NULL. */
static const char *find_unlisted(const struct text_list *names, const struct text_list *others)
{
    for (size_t i = 0; i < names->count; i++) {
        if (!is_listed(others, names->items[i])) {
            return names->items[i];
        }
    }
    return NULL;
}

static struct text_list failing_causes(const struct check_context *context)
{
    struct text_list found = {arena_new(context->arena, context->findings->count, sizeof *found.items)};
    for (size_t i = 0; i < context->findings->count; i++) {
        const struct finding *finding = &context->findings->items[i];
        if (finding->severity == SEVERITY_FAIL && !is_listed(&found, finding->cause)) {
            found.items[found.count++] = finding->cause;
        }
    }
    return found;
}

bool expectation_judge(struct check_context *context, const struct expectation *expectation,
                       struct check_outcome actual)
{
    const char *expected = expected_verdict_names[expectation->verdict];
    const char *found = verdict_names[actual.verdict];
    if (strcmp(expected, found) != 0) {
        /* A run that proved nothing has not shown that the weakness is gone. */
        return check_conclude(context,
                              actual.verdict == VERDICT_INCONCLUSIVE ? VERDICT_INCONCLUSIVE : VERDICT_FAIL,
                              "expected %s, but the verdict is %s: %s", expected, found, actual.summary);
    }
    struct text_list failing = failing_causes(context);
    const char *absent = find_unlisted(&expectation->causes, &failing);
    const char *other = expectation->causes.count > 0 ? find_unlisted(&failing, &expectation->causes) : NULL;
    if (other != NULL) {
        return check_conclude(context, VERDICT_FAIL, "it fails as %s, which expect.cause does not name: %s",
                              other, actual.summary);
    }
    if (absent != NULL) {
        return check_conclude(context, VERDICT_FAIL, "expected the cause %s, which no failure has: %s",
                              absent, actual.summary);
    }
    return check_conclude(context, VERDICT_PASS, "the verdict is %s, as expected: %s", found, actual.summary);
}

const struct check check_expect = {
    "expect", .is_about_other_checks = true,
    .if_failed = {"The run did not end as its scenario expects",
                  "If the pipeline has been fixed, take expect out of the scenario or the pipeline file."}};
