#include "redact/judged_digest.h"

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

static void add_findings(struct judged_digest *digest, const struct analysis *analysis,
                         struct redactor *redactor)
{
    struct buffer described = {0};
    for (size_t i = 0; i < analysis->findings.count; i++) {
        const struct finding *finding = &analysis->findings.items[i];
        uint32_t cause = interner_add(&digest->causes, span_of(finding->cause));
        if (cause == digest->findings.count) {
            LIST_PUSH(digest->findings, (struct cause_digest){0});
        }
        describe(&described, analysis, finding, redactor);
        struct hash hash = hash_of(buffer_span(&described));
        digest->findings.items[cause].findings++;
        digest->findings.items[cause].sum.low += hash.low;
        digest->findings.items[cause].sum.high += hash.high;
    }
    buffer_free(&described);
}

struct judged_digest judged_digest_of(const struct judgement *judgement, struct redactor *redactor)
{
    const struct analysis *analysis = judgement->analysis;
    struct judged_digest digest = {judgement->overall.verdict};
    for (size_t i = 0; i < analysis->contract->input_count; i++) {
        buffer_add(&digest.event_counts, INTERNER_KEY(analysis->ledger->inputs[i].classes));
    }
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        buffer_add(&digest.cell_counts, INTERNER_KEY(analysis->comparisons.items[i]->states));
    }
    add_findings(&digest, analysis, redactor);
    return digest;
}

void judged_digest_release(struct judged_digest *digest)
{
    buffer_free(&digest->event_counts);
    buffer_free(&digest->cell_counts);
    interner_free(&digest->causes);
    free(digest->findings.items);
}

static const char *compare_findings(const struct judged_digest *original, const struct judged_digest *copy,
                                    struct arena *arena)
{
    bool has_more = copy->findings.count > original->findings.count;
    for (uint32_t i = 0; i < original->findings.count; i++) {
        struct span cause = interner_key(&original->causes, i);
        uint32_t found = interner_find(&copy->causes, cause);
        struct cause_digest before = original->findings.items[i];
        struct cause_digest after =
            found < copy->findings.count ? copy->findings.items[found] : (struct cause_digest){0};
        has_more |= after.findings > before.findings;
        if (after.findings <= before.findings && !hash_equal(before.sum, after.sum)) {
            return arena_printf(arena, "a finding of %s is lost or changed", cause.data);
        }
    }
    return has_more ? "it has findings that the original lacks" : NULL;
}

const char *judged_digest_compare(const struct judged_digest *original, const struct judged_digest *copy,
                                  struct arena *arena)
{
    if (!span_equal(buffer_span(&original->event_counts), buffer_span(&copy->event_counts))) {
        return "it has different counts of accepted, filtered, duplicate or malformed events";
    }
    if (!span_equal(buffer_span(&original->cell_counts), buffer_span(&copy->cell_counts))) {
        return "it has different counts of right, wrong or unjudged cells";
    }
    const char *difference = compare_findings(original, copy, arena);
    return difference == NULL && original->verdict != copy->verdict ? "its verdict differs" : difference;
}
