/* A drill whose fault touched nothing has tested nothing. */
#include "base/text.h"
#include "judge/check.h"
#include "judge/edge_case_notes.h"

static bool judge(struct check_context *context)
{
    const struct facts *facts = context->analysis->facts;
    long long hits = 0;
    edge_case_notes_write(context->analysis, context->notes);
    for (size_t i = 0; i < facts->faults.count; i++) {
        const struct fault_fact *fault = &facts->faults.items[i];
        /* The replay of a failure asks only whether that recurs, and the failure may have cut the faults
         * short. */
        if (fault->hits <= 0 && facts_text(facts, META_REPLAY_FAILED) == NULL) {
            return check_conclude(context, VERDICT_INCONCLUSIVE,
                                  "%s (fault %zu) touched no event that counts%s%s", fault->kind, i + 1,
                                  fault->note != NULL ? ": " : "", fault->note != NULL ? fault->note : "");
        }
        hits += LESSER(fault->hits, INT64_C(1) << 48);
    }
    return facts->faults.count == 0 ||
           check_conclude(context, VERDICT_PASS, "%zu fault%s touched %lld event%s", facts->faults.count,
                          text_plural((int64_t)facts->faults.count), hits, text_plural(hits));
}

const struct check check_faults = {
    "faults", judge,
    .if_inconclusive = {"The drill did not test all that it set out to",
                        "Aim the fault at events that count, and run the drill again."}};
