/* A drill whose fault touched nothing has tested nothing. */
#include "base/text.h"
#include "judge/check.h"
#include "judge/edge_case_notes.h"

/* Faults that are drawn may overlap, so that one leaves another no events. Those may miss, unless all do. */
static bool may_miss(const struct facts *facts, size_t index)
{
    uint64_t drawn = (uint64_t)facts_integer(facts, META_DRAWN_FAULTS, 0);
    bool one_has_hit = false;
    for (size_t i = 0; i < LESSER(facts->faults.count, FAULTS_MAX); i++) {
        one_has_hit |= (drawn >> i & 1) != 0 && facts->faults.items[i].hits > 0;
    }
    return one_has_hit && index < FAULTS_MAX && (drawn >> index & 1) != 0;
}

static bool judge(struct check_context *context)
{
    const struct facts *facts = context->analysis->facts;
    long long hits = 0;
    size_t misses = 0;
    edge_case_notes_write(context->analysis, context->notes);
    for (size_t i = 0; i < facts->faults.count; i++) {
        const struct fault_fact *fault = &facts->faults.items[i];
        if (fault->hits <= 0 && may_miss(facts, i)) {
            misses++;
            continue;
        }
        /* The replay of a failure asks only whether that recurs, and the failure may have cut the faults
         * short. */
        if (fault->hits <= 0 && facts_text(facts, META_REPLAY_FAILED) == NULL) {
            return check_conclude(context, VERDICT_INCONCLUSIVE,
                                  "%s (fault %zu) touched no event that counts%s%s", fault->kind, i + 1,
                                  fault->note != NULL ? ": " : "", fault->note != NULL ? fault->note : "");
        }
        hits += LESSER(fault->hits, INT64_C(1) << 48);
    }
    size_t count = facts->faults.count - misses;
    const char *others =
        misses > 0 ? arena_printf(context->arena, "; %zu more that `random` drew touched none", misses) : "";
    return count == 0 || check_conclude(context, VERDICT_PASS, "%zu fault%s touched %lld event%s%s", count,
                                        text_plural((int64_t)count), hits, text_plural(hits), others);
}

const struct check check_faults = {
    "faults", judge,
    .if_inconclusive = {"The drill did not test all that it set out to",
                        "Aim the fault at events that count, and run the drill again."}};
