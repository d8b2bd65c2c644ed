/* Whether the service levels that the contract states were met. judge/health/sla.c measures them. */
#include "judge/health/sla.h"

static void list_kinds(struct buffer *out, const struct health *health, enum verdict verdict,
                       bool is_measurable, const char *label)
{
    unsigned listed = 0;
    for (size_t i = 0; i < health->slas.count; i++) {
        const struct sla_result *result = &health->slas.items[i];
        if (result->verdict == verdict && sla_is_measurable(result->metric, result->kind) == is_measurable &&
            (listed >> result->kind & 1) == 0) {
            buffer_separate(out, listed == 0 ? "; " : ", ");
            buffer_printf(out, "%s%s", listed == 0 ? label : "", sla_kind_names[result->kind]);
            listed |= 1U << result->kind;
        }
    }
}

static void describe(struct buffer *out, const struct sla_result *result)
{
    static const char *const subjects[] = {[SLA_FRESHNESS] = "age of the results",
                                           [SLA_CORRECTNESS] = "error",
                                           [SLA_AVAILABILITY] = "availability",
                                           [SLA_RESTATEMENT] = "time to correct the results",
                                           [SLA_RECOVERY] = "recovery time"};
    buffer_separate(out, "; ");
    buffer_printf(out, "the %s of %s is %s; the contract %s %s (%s: %s)", subjects[result->kind],
                  result->metric->name, result->observed_text, sla_limit_verb(result->kind),
                  result->limit_text, sla_kind_names[result->kind], result->detail);
}

static bool judge(struct check_context *context)
{
    const struct health *health = context->health;
    enum verdict worst = VERDICT_IRRELEVANT;
    bool needs_real_time = false;
    bool all_measurable = true;
    for (size_t i = 0; i < health->slas.count; i++) {
        worst = LESSER(worst, health->slas.items[i].verdict);
        bool is_measurable = sla_is_measurable(health->slas.items[i].metric, health->slas.items[i].kind);
        all_measurable &= is_measurable;
        needs_real_time |=
            is_measurable && !health->real_time && health->slas.items[i].kind != SLA_CORRECTNESS;
    }
    struct buffer text = {0};
    for (size_t i = 0; worst < VERDICT_PASS && i < health->slas.count; i++) {
        const struct sla_result *result = &health->slas.items[i];
        if (result->verdict == worst) {
            describe(&text, result);
        }
    }
    if (worst >= VERDICT_PASS) {
        list_kinds(&text, health, VERDICT_PASS, true, "met: ");
        list_kinds(&text, health, VERDICT_NOT_OBSERVED, true,
                   needs_real_time ? "measured only at speed 1x: " : "not observed: ");
        list_kinds(&text, health, VERDICT_NOT_OBSERVED, false, "cannot be measured for a query: ");
    }
    (void)check_conclude(
        context, worst == VERDICT_PASS && (needs_real_time || !all_measurable) ? VERDICT_NOT_OBSERVED : worst,
        "%s", buffer_text(&text));
    buffer_free(&text);
    return true;
}

const struct check check_sla = {"sla", judge};
