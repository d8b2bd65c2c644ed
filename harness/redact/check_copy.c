/* The part of redact/packet_copy.h that checks a copy against its original. */
#include <inttypes.h>

#include "judge/diff/saved_findings.h"
#include "redact/packet_copy.h"
#include "redact/query_rules.h"

static void describe_row(struct buffer *out, const struct truth *truth, const struct decimal *figures,
                         struct redactor *redactor)
{
    pack_unsigned(out, figures != NULL);
    struct span values = figures != NULL ? truth->columns.values.items[(size_t)figures->units] : span_of("");
    if (redactor != NULL) {
        query_rules_redact_row(out, redactor, truth, span_of(""), values);
    } else {
        buffer_add(out, values);
    }
}

/* `redactor` is NULL for a finding of the copy, which has its pseudonyms already. */
static void describe(struct buffer *out, const struct analysis *analysis, const struct finding *finding,
                     struct redactor *redactor)
{
    out->length = 0;
    buffer_printf(out, "%s %s %s %d %d %" PRId64 " %" PRId64 " %zu ", finding->check, finding->cause,
                  finding->metric != NULL ? finding->metric->name : "", (int)finding->severity,
                  (int)finding->evidence, finding->cell.window.start_ms, finding->cell_count,
                  finding->event_ids.count);
    if (finding->metric == NULL || finding->cell.group.data == NULL) {
        return;
    }
    size_t metric = (size_t)contract_find_metric(analysis->contract, span_of(finding->metric->name));
    const struct decimal *const sides[] = {finding->expected, finding->observed};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        if (analysis->truths[metric] != NULL) {
            describe_row(out, analysis->truths[metric], sides[i], redactor);
        } else {
            pack_unsigned(out, saved_finding_hash_figures(finding->metric, sides[i]));
        }
    }
    if (redactor != NULL) {
        packet_copy_add_group(out, analysis, redactor, metric, finding->cell.group);
    } else {
        buffer_add(out, finding->cell.group);
    }
}

static const char *compare_findings(const struct analysis *before, const struct analysis *after,
                                    struct redactor *redactor, struct arena *arena)
{
    const struct findings *original = &before->findings;
    const struct findings *copy = &after->findings;
    struct interner kinds = {0};
    size_t *counts = memory_new(copy->count + 1, sizeof *counts);
    struct buffer key = {0};
    const char *difference = NULL;
    for (size_t i = 0; i < copy->count; i++) {
        describe(&key, after, &copy->items[i], NULL);
        counts[interner_add(&kinds, buffer_span(&key))]++;
    }
    for (size_t i = 0; difference == NULL && i < original->count; i++) {
        describe(&key, before, &original->items[i], redactor);
        uint32_t kind = interner_find(&kinds, buffer_span(&key));
        if (kind == INTERNER_ABSENT || counts[kind]-- == 0) {
            difference = arena_printf(arena, "a finding of %s is lost or changed", original->items[i].cause);
        }
    }
    interner_free(&kinds);
    free(counts);
    buffer_free(&key);
    return difference == NULL && original->count != copy->count ? "it has findings that the original lacks"
                                                                : difference;
}

static bool same_cells(const struct analysis *a, const struct analysis *b)
{
    bool same = a->comparisons.count == b->comparisons.count;
    for (size_t i = 0; same && i < a->comparisons.count; i++) {
        const struct comparison *left = a->comparisons.items[i];
        const struct comparison *right = b->comparisons.items[i];
        same = memcmp(left->states, right->states, sizeof left->states) == 0;
    }
    return same;
}

const char *packet_copy_check(const struct judgement *original, const struct judgement *copy,
                              struct redactor *redactor, struct arena *arena)
{
    const struct ledger *before = original->analysis->ledger;
    const struct ledger *after = copy->analysis->ledger;
    for (size_t i = 0; i < before->contract->input_count; i++) {
        if (memcmp(before->inputs[i].classes, after->inputs[i].classes, sizeof before->classes) != 0) {
            return "it has different counts of accepted, filtered, duplicate or malformed events";
        }
    }
    if (!same_cells(original->analysis, copy->analysis)) {
        return "it has different counts of right, wrong or unjudged cells";
    }
    const char *difference = compare_findings(original->analysis, copy->analysis, redactor, arena);
    return difference == NULL && original->overall.verdict != copy->overall.verdict ? "its verdict differs"
                                                                                    : difference;
}
