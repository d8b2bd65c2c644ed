#include "shrink/whittle.h"

#include "shrink/delta.h"

enum pass {
    PASS_FAULTS,
    PASS_KNOTS,
    PASS_SENDS,
    PASS_COUNT
};

enum {
    STRETCHED_GAPS_MAX = 12
};

#define PART_NONE SIZE_MAX

struct whittling {
    const struct reel *reel;
    const struct oracle *oracle;
    struct whittled *result;
    LIST(bool *) history;  /* each cut that failed, the smallest last */
    size_t stretched_from; /* the first of them whose waits are stretched, or SIZE_MAX */
    bool is_wary;
    struct interner passed; /* hashes of the scripts that did not fail */
    struct sketch sketch;
    /* Of the pass in hand. */
    size_t *parts; /* for each cue */
    bool *candidate;
};

static const bool *best(const struct whittling *whittling)
{
    return whittling->history.items[whittling->history.count - 1];
}

static struct cut cut_of(const struct whittling *whittling, const bool *kept)
{
    return (struct cut){whittling->reel, kept, whittling->history.count > whittling->stretched_from};
}

static void write_best(struct whittling *whittling)
{
    sketch_write(&whittling->result->sketch, cut_of(whittling, best(whittling)));
}

static void adopt(struct whittling *whittling, const bool *kept)
{
    bool *copy = memory_new(whittling->reel->cues.count + 1, sizeof *copy);
    memcpy(copy, kept, whittling->reel->cues.count * sizeof *copy);
    LIST_PUSH(whittling->history, copy);
    write_best(whittling);
}

static uint64_t hash_of(const struct sketch *sketch)
{
    uint64_t hash = span_hash(buffer_span(&sketch->script));
    for (size_t i = 0; i < sketch->placed_count; i++) {
        hash = hash * FAULTS_MAX + (hash >> 58) + sketch->placed[i];
    }
    return hash;
}

static enum delta_answer drill(struct whittling *whittling, struct error *error)
{
    const struct oracle *oracle = whittling->oracle;
    const struct sketch *before = &whittling->result->sketch;
    const struct sketch *sketch = &whittling->sketch;
    bool is_risky = whittling->is_wary || sketch->waits_ms < before->waits_ms ||
                    sketch->placed_count < before->placed_count;
    bool fails = true;
    for (int i = 0; fails && i < (is_risky ? WHITTLE_CONFIRMATIONS : 1); i++) {
        if (!oracle->has_time(oracle->context)) {
            whittling->result->minimal = false;
            return DELTA_STOP;
        }
        if (!oracle->try(oracle->context, sketch, &fails, error)) {
            return DELTA_ERROR;
        }
    }
    return fails ? DELTA_ENOUGH : DELTA_TOO_FEW;
}

static enum delta_answer test(void *context, const bool *kept_parts, struct error *error)
{
    struct whittling *whittling = context;
    for (size_t i = 0; i < whittling->reel->cues.count; i++) {
        whittling->candidate[i] =
            best(whittling)[i] && (whittling->parts[i] == PART_NONE || kept_parts[whittling->parts[i]]);
    }
    sketch_write(&whittling->sketch, cut_of(whittling, whittling->candidate));
    uint64_t hash = hash_of(&whittling->sketch);
    if (hash == hash_of(&whittling->result->sketch)) {
        memcpy(whittling->history.items[whittling->history.count - 1], whittling->candidate,
               whittling->reel->cues.count * sizeof *whittling->candidate);
        return DELTA_ENOUGH;
    }
    if (!whittling->sketch.can_pass ||
        interner_find(&whittling->passed, INTERNER_KEY(hash)) != INTERNER_ABSENT) {
        return DELTA_TOO_FEW;
    }
    enum delta_answer answer = drill(whittling, error);
    if (answer == DELTA_ENOUGH) {
        adopt(whittling, whittling->candidate);
        whittling->oracle->tell(whittling->oracle->context, &whittling->result->sketch);
    } else if (answer == DELTA_TOO_FEW) {
        (void)interner_add(&whittling->passed, INTERNER_KEY(hash));
    }
    return answer;
}

static size_t part_of(const struct cue *cue, size_t index, enum pass pass)
{
    if (pass == PASS_FAULTS) {
        return cue->faults != 0 ? (size_t)__builtin_ctzll(cue->faults) : PART_NONE;
    }
    if (pass == PASS_KNOTS) {
        return cue->knot != 0 ? cue->knot : PART_NONE;
    }
    return cue->kind == CUE_SEND ? index : PART_NONE;
}

static bool run_pass(struct whittling *whittling, enum pass pass, struct error *error)
{
    const struct reel *reel = whittling->reel;
    size_t count = GREATER(GREATER(reel->cues.count, reel->knot_count + 1), FAULTS_MAX);
    bool *kept_parts = memory_new(count, sizeof *kept_parts);
    for (size_t i = 0; i < reel->cues.count; i++) {
        whittling->parts[i] = best(whittling)[i] ? part_of(&reel->cues.items[i], i, pass) : PART_NONE;
        if (whittling->parts[i] != PART_NONE) {
            kept_parts[whittling->parts[i]] = true;
        }
    }
    bool ok = delta_minimise(kept_parts, count, test, whittling, error);
    free(kept_parts);
    return ok;
}

static bool cut_down(struct whittling *whittling, struct error *error)
{
    for (size_t before = 0; before != whittling->history.count && whittling->result->minimal;) {
        before = whittling->history.count;
        for (enum pass pass = 0; pass < PASS_COUNT && whittling->result->minimal; pass++) {
            if (!run_pass(whittling, pass, error)) {
                return false;
            }
        }
    }
    return true;
}

/* With records gone, the gaps that are left may add up to just the pipeline's idle timeout. Gaps that are all
 * well past it leave no race. */
static bool stretch(struct whittling *whittling, struct error *error)
{
    sketch_write(&whittling->sketch, (struct cut){whittling->reel, best(whittling), true});
    if (!whittling->result->minimal || whittling->sketch.waits_ms <= whittling->result->sketch.waits_ms ||
        whittling->sketch.waits_ms > STRETCHED_GAPS_MAX * whittling->reel->longest_hold_ms) {
        return true;
    }
    enum delta_answer answer = drill(whittling, error);
    if (answer != DELTA_ENOUGH) {
        return answer != DELTA_ERROR;
    }
    whittling->stretched_from = whittling->history.count;
    adopt(whittling, best(whittling));
    return cut_down(whittling, error);
}

static bool confirm(struct whittling *whittling, struct error *error)
{
    const struct oracle *oracle = whittling->oracle;
    return oracle->confirm(oracle->context, &whittling->result->sketch, &whittling->result->confirmed, error);
}

/* Goes back to the last cut that is confirmed. If none is, the smallest stays the result. */
static bool retreat(struct whittling *whittling, struct error *error)
{
    struct whittled *result = whittling->result;
    size_t count = whittling->history.count;
    bool ok = true;
    while (ok && !result->confirmed && whittling->history.count > 1 &&
           whittling->oracle->has_time(whittling->oracle->context)) {
        uint64_t hash = hash_of(&result->sketch);
        (void)interner_add(&whittling->passed, INTERNER_KEY(hash));
        whittling->history.count--;
        write_best(whittling);
        ok = confirm(whittling, error);
    }
    for (size_t i = whittling->history.count; result->confirmed && i < count; i++) {
        free(whittling->history.items[i]);
    }
    whittling->history.count = result->confirmed ? whittling->history.count : count;
    write_best(whittling);
    return ok;
}

static bool settle(struct whittling *whittling, struct error *error)
{
    struct whittled *result = whittling->result;
    if (!cut_down(whittling, error) || !stretch(whittling, error) || !confirm(whittling, error)) {
        return false;
    }
    if (result->confirmed) {
        return true;
    }
    if (!retreat(whittling, error)) {
        return false;
    }
    if (!result->confirmed) {
        return true;
    }
    size_t count = whittling->history.count;
    whittling->stretched_from = count > whittling->stretched_from ? whittling->stretched_from : SIZE_MAX;
    whittling->is_wary = true;
    bool ok = cut_down(whittling, error);
    result->confirmed = whittling->history.count == count;
    return ok && (result->confirmed || (confirm(whittling, error) && retreat(whittling, error)));
}

bool whittle_run(struct whittled *result, const struct reel *reel, const struct oracle *oracle,
                 struct error *error)
{
    *result = (struct whittled){.minimal = true};
    struct whittling whittling = {reel,
                                  oracle,
                                  result,
                                  .stretched_from = SIZE_MAX,
                                  .parts = memory_new(reel->cues.count + 1, sizeof(size_t)),
                                  .candidate = memory_new(reel->cues.count + 1, sizeof(bool))};
    memset(whittling.candidate, true, reel->cues.count);
    adopt(&whittling, whittling.candidate);
    bool ok = settle(&whittling, error);
    for (size_t i = 0; i < whittling.history.count; i++) {
        free(whittling.history.items[i]);
    }
    free(whittling.history.items);
    free(whittling.parts);
    free(whittling.candidate);
    interner_free(&whittling.passed);
    sketch_free(&whittling.sketch);
    return ok;
}
