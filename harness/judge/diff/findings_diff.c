#include "judge/diff/findings_diff.h"

#include "base/text.h"
#include "compare/cell_view.h"
#include "explain/cause.h"

const char *const fate_names[] = {"reproduced", "gone", "changed", "inconclusive", "new", NULL};

#define NO_SAVED_FINDING SIZE_MAX

struct finding_pairing {
    struct findings_diff *diff;
    const struct saved_findings *before;
    const struct judgement *after;
    bool same_input;
    const char *doubt;
    struct pager *pager;
    /* The later findings of each check and place, as chains of indexes. */
    struct interner places;
    PAGED_LIST(size_t) heads;
    size_t *next;
    bool *taken;
    struct buffer key;
};

static struct span key_of(struct finding_pairing *pairing, const struct saved_finding *saved)
{
    pairing->key.length = 0;
    pack_span(&pairing->key, span_of(saved->check));
    saved_finding_add_place(&pairing->key, saved);
    return buffer_span(&pairing->key);
}

static void index_later(struct finding_pairing *pairing)
{
    const struct saved_findings *later = &pairing->diff->later;
    pairing->next = pager_new(pairing->pager, later->count, sizeof *pairing->next);
    pairing->taken = memory_new(later->count, sizeof *pairing->taken);
    for (size_t i = later->count; i-- > 0;) {
        uint32_t place = interner_add(&pairing->places, key_of(pairing, &later->items[i]));
        while (pairing->heads.count <= place) {
            PAGED_PUSH(pairing->pager, pairing->heads, NO_SAVED_FINDING);
        }
        pairing->next[i] = pairing->heads.items[place];
        pairing->heads.items[place] = i;
    }
}

typedef bool finding_match(const struct saved_finding *before, const struct saved_finding *after);

static bool recurs(const struct saved_finding *before, const struct saved_finding *after)
{
    /* Two cells that nothing explains are alike only in their figures. */
    return strcmp(before->cause, after->cause) == 0 && before->severity == after->severity &&
           (strcmp(before->cause, cause_unexplained.name) != 0 || before->observed == after->observed);
}

static bool recurs_exactly(const struct saved_finding *before, const struct saved_finding *after)
{
    return recurs(before, after) && before->events == after->events;
}

/* A less severe finding replaces it only if it is the same error, which the contract now allows. */
static bool replaces(const struct saved_finding *before, const struct saved_finding *after)
{
    return after->severity <= before->severity || (after->events != 0 && after->events == before->events) ||
           (after->group.data != NULL && after->observed == before->observed);
}

static const struct saved_finding *take_later(struct finding_pairing *pairing,
                                              const struct saved_finding *before, finding_match *is_like,
                                              bool again)
{
    const struct saved_finding *later = pairing->diff->later.items;
    uint32_t place = interner_find(&pairing->places, key_of(pairing, before));
    for (size_t i = place < pairing->heads.count ? pairing->heads.items[place] : NO_SAVED_FINDING;
         i != NO_SAVED_FINDING; i = pairing->next[i]) {
        if ((again || !pairing->taken[i]) && is_like(before, &later[i])) {
            pairing->taken[i] = true;
            return &later[i];
        }
    }
    return NULL;
}

static const struct comparison *find_comparison(const struct analysis *analysis,
                                                const struct saved_finding *saved)
{
    enum side side = check_named(saved->check)->side;
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        const struct comparison *comparison = analysis->comparisons.items[i];
        if (comparison->side == side && strcmp(comparison->metric->name, saved->metric) == 0) {
            return comparison;
        }
    }
    return NULL;
}

/* False if the metric now has other groups. The cell is INTERNER_ABSENT if it has no events and no row. */
static bool find_cell(struct finding_pairing *pairing, const struct comparison *comparison,
                      const struct saved_finding *saved, uint32_t *cell)
{
    const struct field_list *group_by = &comparison->metric->group_by;
    struct unpacker in = unpacker_of(saved->group);
    pairing->key.length = 0;
    for (size_t i = 0; i < group_by->count; i++) {
        if (!span_is(unpack_span(&in), comparison->metric->input->fields[group_by->items[i]].path)) {
            return false;
        }
        pack_span(&pairing->key, unpack_span(&in));
    }
    *cell = cell_find(comparison, saved->start_ms, buffer_span(&pairing->key));
    if (*cell != INTERNER_ABSENT && cell_at(comparison, *cell).events == 0 &&
        cell_at(comparison, *cell).current == NULL) {
        *cell = INTERNER_ABSENT;
    }
    return !unpacker_more(&in);
}

/* Whether a row in this window would have been seen, and judged. */
static bool covers_window(const struct comparison *comparison, int64_t start_ms)
{
    const struct facts *facts = comparison->analysis->facts;
    bool covered = comparison->closing.start_ms != TIME_NONE;
    for (uint32_t i = 0; !covered && i < cell_count(comparison); i++) {
        covered = cell_at(comparison, i).is_judged && cell_at(comparison, i).key.window.start_ms == start_ms;
    }
    return covered &&
           (start_ms == TIME_NONE ||
            (start_ms >= facts_metric_integer(facts, META_SINCE, comparison->metric->name, TIME_NONE) &&
             start_ms < facts_metric_integer(facts, META_UNTIL, comparison->metric->name, INT64_MAX)));
}

static struct finding_change decide_cell(struct finding_pairing *pairing, const struct comparison *comparison,
                                         const struct saved_finding *saved)
{
    uint32_t cell = INTERNER_ABSENT;
    if (!find_cell(pairing, comparison, saved, &cell)) {
        return (struct finding_change){FATE_INCONCLUSIVE, saved,
                                       .reason = "the groups of its metric have changed"};
    }
    if (cell == INTERNER_ABSENT ? saved->expected != 0 || !covers_window(comparison, saved->start_ms)
                                : !cell_at(comparison, cell).is_judged) {
        return (struct finding_change){FATE_INCONCLUSIVE, saved, .reason = "its cell was not judged"};
    }
    if (cell == INTERNER_ABSENT) {
        return (struct finding_change){FATE_GONE, saved};
    }
    bool has_own_finding = interner_find(&pairing->places, key_of(pairing, saved)) != INTERNER_ABSENT;
    if (cell_at(comparison, cell).state == CELL_WRONG && !has_own_finding &&
        strcmp(saved->check, comparison->check) == 0) {
        return (struct finding_change){FATE_CHANGED, saved,
                                       .reason = "its cell is wrong with the rest of its metric"};
    }
    struct decimal figures[MEASURES_MAX];
    struct cell_view view = cell_at(comparison, cell);
    if (pairing->same_input &&
        saved_finding_hash_figures(comparison->metric, cell_expected(&view, figures)) != saved->expected) {
        return (struct finding_change){FATE_CHANGED, saved,
                                       .reason = "the expected figures of its cell have changed"};
    }
    return (struct finding_change){FATE_GONE, saved};
}

/* For an earlier finding with no later one at its place. */
static struct finding_change decide_unmatched(struct finding_pairing *pairing,
                                              const struct saved_finding *saved)
{
    const struct analysis *analysis = pairing->after->analysis;
    const struct comparison *comparison = find_comparison(analysis, saved);
    enum verdict verdict = judgement_verdict_of(pairing->after, saved->check);
    bool silent = verdict == VERDICT_NOT_OBSERVED && check_named(saved->check)->passes_on_silence &&
                  analysis->facts->faults.count > 0;
    if (analysis->unfinished != NULL) {
        return (struct finding_change){FATE_INCONCLUSIVE, saved, .reason = analysis->unfinished};
    }
    if (saved->metric[0] != '\0' && comparison == NULL) {
        return (struct finding_change){FATE_INCONCLUSIVE, saved, .reason = "its metric was not compared"};
    }
    if (verdict != VERDICT_FAIL && verdict != VERDICT_PASS && !silent) {
        return (struct finding_change){FATE_INCONCLUSIVE, saved, .reason = "its check gave no verdict"};
    }
    if (saved->group.data != NULL && comparison != NULL) {
        return decide_cell(pairing, comparison, saved);
    }
    return verdict == VERDICT_FAIL
               ? (struct finding_change){FATE_CHANGED, saved, .reason = "its check fails in another way"}
               : (struct finding_change){FATE_GONE, saved};
}

static void pair_earlier(struct finding_pairing *pairing)
{
    static finding_match *const passes[] = {recurs_exactly, recurs, replaces};
    struct findings_diff *diff = pairing->diff;
    for (size_t i = 0; i < pairing->before->count; i++) {
        PAGED_PUSH(pairing->pager, diff->changes,
                   (struct finding_change){FATE_REPRODUCED, &pairing->before->items[i]});
    }
    for (size_t pass = 0; pass < COUNT_OF(passes); pass++) {
        for (size_t i = 0; i < diff->changes.count; i++) {
            struct finding_change *change = &diff->changes.items[i];
            bool differs = passes[pass] == replaces;
            if (change->after == NULL) {
                change->after = take_later(pairing, change->before, passes[pass], differs);
                change->fate = differs ? FATE_CHANGED : FATE_REPRODUCED;
            }
        }
    }
    for (size_t i = 0; i < diff->changes.count; i++) {
        struct finding_change *change = &diff->changes.items[i];
        if (change->after == NULL) {
            *change = decide_unmatched(pairing, change->before);
        } else if (change->fate == FATE_CHANGED) {
            change->reason = arena_printf(&diff->later.arena, "now %s (%s)", change->after->cause,
                                          severity_names[change->after->severity]);
        }
        if (change->fate == FATE_GONE && pairing->doubt != NULL) {
            *change = (struct finding_change){FATE_INCONCLUSIVE, change->before,
                                              .reason = "it did not recur, which proves no fix",
                                              .is_unproven = true};
        }
    }
}

static void add_new(struct finding_pairing *pairing)
{
    struct findings_diff *diff = pairing->diff;
    for (size_t i = 0; i < diff->later.count; i++) {
        pairing->key.length = 0;
        saved_finding_add_place(&pairing->key, &diff->later.items[i]);
        bool unseen =
            interner_find(&pairing->before->unjudged, buffer_span(&pairing->key)) != INTERNER_ABSENT;
        if (!pairing->taken[i]) {
            PAGED_PUSH(pairing->pager, diff->changes,
                       (struct finding_change){FATE_NEW, .after = &diff->later.items[i],
                                               .reason = unseen ? "its cell was not judged before" : NULL});
        }
    }
}

static bool is_failure(const struct saved_finding *saved)
{
    return saved != NULL && saved->severity == SEVERITY_FAIL;
}

struct change_counts {
    bool of_failures;
    int64_t earlier;
    int64_t same_events;
    int64_t other_events;
    int64_t unexpected; /* later findings that the earlier run would have had too */
    int64_t unproven;
    const char *why_not_judged;
};

static struct change_counts count_changes(struct findings_diff *diff)
{
    struct change_counts tally = {0};
    for (size_t i = 0; i < diff->changes.count; i++) {
        tally.of_failures |=
            is_failure(diff->changes.items[i].before) || is_failure(diff->changes.items[i].after);
    }
    for (size_t i = 0; i < diff->changes.count; i++) {
        const struct finding_change *change = &diff->changes.items[i];
        bool earlier = tally.of_failures ? is_failure(change->before) : change->before != NULL;
        if (earlier) {
            diff->counts[change->fate]++;
            tally.earlier++;
            tally.same_events += change->fate == FATE_REPRODUCED && finding_change_has_same_events(change);
            tally.other_events +=
                change->fate == FATE_REPRODUCED && change->before->events != change->after->events;
            tally.unproven += change->is_unproven;
            if (tally.why_not_judged == NULL && change->fate == FATE_INCONCLUSIVE && !change->is_unproven) {
                tally.why_not_judged = change->reason;
            }
        } else if (!tally.of_failures || is_failure(change->after)) {
            diff->counts[FATE_NEW]++;
            tally.unexpected += change->fate != FATE_NEW || change->reason == NULL;
        }
    }
    return tally;
}

static bool passes_in_doubt(const struct finding_pairing *pairing)
{
    return pairing->doubt != NULL && pairing->before->verdict == VERDICT_FAIL &&
           pairing->diff->later.verdict == VERDICT_PASS;
}

static enum fate decide(const struct finding_pairing *pairing, const struct change_counts *tally)
{
    const struct findings_diff *diff = pairing->diff;
    enum verdict earlier = pairing->before->verdict;
    const int64_t *counts = diff->counts;
    enum verdict later = diff->later.verdict;
    if (later == VERDICT_INCONCLUSIVE || passes_in_doubt(pairing)) {
        return FATE_INCONCLUSIVE;
    }
    if (tally->earlier == 0) {
        return counts[FATE_NEW] == 0 && earlier == later ? FATE_REPRODUCED : FATE_CHANGED;
    }
    if (counts[FATE_REPRODUCED] == tally->earlier && tally->unexpected == 0) {
        return FATE_REPRODUCED;
    }
    if (counts[FATE_GONE] == tally->earlier && later == VERDICT_PASS) {
        return FATE_GONE;
    }
    bool differs = counts[FATE_CHANGED] > 0 || tally->unexpected > 0 || counts[FATE_INCONCLUSIVE] == 0 ||
                   (counts[FATE_GONE] > 0 && counts[FATE_REPRODUCED] > 0);
    return differs ? FATE_CHANGED : FATE_INCONCLUSIVE;
}

static void write_summary(struct buffer *out, const struct finding_pairing *pairing,
                          const struct change_counts *tally)
{
    const struct findings_diff *diff = pairing->diff;
    static const char *const words[] = {"reproduced", "gone", "changed", "not judged"};
    const char *noun = tally->of_failures ? "failure" : "finding";
    long long added = diff->counts[FATE_NEW];
    if (tally->earlier == 0) {
        buffer_printf(out, "the original had no %s", noun);
    } else {
        buffer_printf(out, "of %lld %s%s", (long long)tally->earlier, noun, text_plural(tally->earlier));
    }
    for (enum fate fate = 0; fate < FATE_NEW; fate++) {
        long long count = diff->counts[fate] - (fate == FATE_INCONCLUSIVE ? tally->unproven : 0);
        if (count > 0) {
            buffer_printf(out, ", %lld %s", count, words[fate]);
        }
        if (fate == FATE_REPRODUCED && tally->other_events > 0) {
            buffer_printf(out, " (%lld with other events)", (long long)tally->other_events);
        } else if (fate == FATE_REPRODUCED && tally->same_events > 0) {
            buffer_add_text(out, " with the same events");
        }
    }
    if (tally->unproven > 0) {
        buffer_printf(out, ", %lld did not recur", (long long)tally->unproven);
    }
    if (added > 0) {
        buffer_printf(out, "; %lld new%s", added,
                      tally->unexpected == 0 ? ", in cells not judged before" : "");
    }
    if (tally->why_not_judged != NULL) {
        buffer_printf(out, ": %s", tally->why_not_judged);
    } else if (tally->unproven > 0 || passes_in_doubt(pairing)) {
        buffer_printf(out, "; that proves no fix: %s", pairing->doubt);
    } else if (diff->outcome == FATE_INCONCLUSIVE || (tally->earlier == 0 && added == 0)) {
        buffer_printf(out, "; the verdict was %s, and is %s", verdict_names[pairing->before->verdict],
                      verdict_names[diff->later.verdict]);
    }
}

void findings_diff_make(struct findings_diff *diff, const struct saved_findings *before,
                        const struct judgement *after, bool same_input, const char *doubt)
{
    struct pager *pager = after->analysis->pager;
    struct finding_pairing pairing = {diff, before, after, same_input, doubt, pager, interner_paged(pager)};
    *diff = (struct findings_diff){.later = saved_findings_paged(pager)};
    saved_findings_gather(&diff->later, after, 0);
    index_later(&pairing);
    pair_earlier(&pairing);
    add_new(&pairing);
    struct change_counts tally = count_changes(diff);
    diff->outcome = decide(&pairing, &tally);
    pairing.key.length = 0;
    write_summary(&pairing.key, &pairing, &tally);
    diff->summary = arena_text(&diff->later.arena, buffer_span(&pairing.key));
    interner_free(&pairing.places);
    pager_free(pager, pairing.heads.items);
    pager_free(pager, pairing.next);
    free(pairing.taken);
    buffer_free(&pairing.key);
}

void findings_diff_free(struct findings_diff *diff)
{
    pager_free(diff->later.arena.pager, diff->changes.items);
    saved_findings_free(&diff->later);
}

bool finding_change_has_same_events(const struct finding_change *change)
{
    return change->before != NULL && change->after != NULL && change->before->events != 0 &&
           change->before->events == change->after->events;
}
