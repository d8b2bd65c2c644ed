#include "judge/diff/replay_outcome.h"

/* With the same code and the same records, only timing is left to have made the difference. */
static bool is_same_pipeline(const struct facts *facts)
{
    const char *then = facts_text(facts, META_REPLAY_VERSION);
    const char *now = facts_text(facts, META_VERSION "pipeline");
    return facts_text(facts, META_REPLAY_SAME_FILE) != NULL &&
           (then == NULL || now == NULL || strcmp(then, now) == 0);
}

bool replay_outcome_judge(struct replay_outcome **out, struct check_context *context,
                          const struct judgement *judgement)
{
    const struct analysis *analysis = context->analysis;
    if (facts_stream(analysis->facts, STREAM_ORIGINAL) == NULL) {
        return true;
    }
    struct replay_outcome *replay = memory_new(1, sizeof *replay);
    struct findings_diff *diff = &replay->diff;
    replay->original = saved_findings_paged(analysis->pager);
    if (!saved_findings_read(&replay->original, analysis->packet, STREAM_ORIGINAL, context->error)) {
        replay_outcome_free(replay);
        return false;
    }
    const char *doubt = facts_text(analysis->facts, META_REPLAY_DOUBT);
    findings_diff_make(diff, &replay->original, judgement, true, doubt);
    if (doubt != NULL && judgement->overall.verdict == VERDICT_FAIL) {
        buffer_add_text(context->notes, "to prove a fix, replay this run's packet on it, not the original\n");
    }
    if (diff->outcome == FATE_GONE && is_same_pipeline(analysis->facts)) {
        buffer_add_text(context->notes,
                        "nothing shows that the pipeline differs from the original's; unless its code does, "
                        "the failure depends on timing or state that the packet does not hold\n");
    }
    /* A sound capture is good traffic for a test, and has no fix to prove. */
    bool is_inconclusive =
        diff->outcome == FATE_INCONCLUSIVE && (doubt == NULL || replay->original.verdict != VERDICT_PASS);
    *out = replay;
    return check_conclude(context, is_inconclusive ? VERDICT_INCONCLUSIVE : judgement->overall.verdict,
                          "%s: %s", fate_names[diff->outcome], diff->summary);
}

void replay_outcome_free(struct replay_outcome *replay)
{
    if (replay != NULL) {
        findings_diff_free(&replay->diff);
        saved_findings_free(&replay->original);
        free(replay);
    }
}
