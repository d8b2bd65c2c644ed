#include "parity/weigh.h"

#include "parity/cause.h"

/* The most luck that an exact finding may need. One cause acting as it usually does is believed sooner than a
 * stretch or a pair of causes, of which there are many more. */
static const double USUAL_LUCK_MAX = 4e-3;
static const double STRETCH_LUCK_MAX = 1e-4;
/* A stretch that would probably have fitted anyway is not even a candidate. */
static const double CANDIDATE_LUCK_MAX = 0.3;
/* A fit from a search this many times larger is no rival, if luck explains it. */
static const double RIVAL_RATIO = 1000;

static double luck(const struct fit *fit)
{
    return fit->space * fit->chance;
}

static bool is_stretch(const struct fit *fit)
{
    return fit->families[1] != NULL || fit->families[0]->stretch;
}

static bool is_unlikely(const struct fit *fit)
{
    return !fit->crowded && luck(fit) <= (is_stretch(fit) ? STRETCH_LUCK_MAX : USUAL_LUCK_MAX);
}

static bool is_candidate(const struct fit *fit)
{
    return !is_stretch(fit) || luck(fit) <= CANDIDATE_LUCK_MAX ||
           (fit->chance >= 1 && fit->families[1] == NULL);
}

static int64_t excuse_cost(const struct hearing *hearing, const struct fit *fit)
{
    const struct cause *cause = fit->families[0]->cause;
    return fit->families[1] == NULL && cause->excuse != NULL && is_candidate(fit)
               ? cause->excuse(&hearing->inquiry, fit->parts[0])
               : -1;
}

static const struct fit *smallest_unlikely(const struct hearing *hearing)
{
    const struct fit *best = NULL;
    for (const struct fit *fit = hearing->fits.items; fit < hearing->fits.items + hearing->fits.count;
         fit++) {
        best = is_unlikely(fit) && (best == NULL || fit->space < best->space) ? fit : best;
    }
    return best;
}

/* Roughly: one hypothesis in as many as there are moves has the right count. */
static bool is_worth_searching(const struct hearing *hearing, const struct family *family, double size)
{
    const struct fit *best = smallest_unlikely(hearing);
    double chance = odds_of_match(&hearing->inquiry.inquest->odds, family->moves.count);
    double space = size / (double)family->moves.count;
    if (best != NULL && space > RIVAL_RATIO * best->space && space * chance > 1) {
        return false;
    }
    return !family->stretch || size <= 1 << 24;
}

/* Whether the contract may allow the cell to lack just as many of the family's events as it does. */
static bool may_be_allowed(const struct inquiry *inquiry, const struct family *family,
                           const struct target *target)
{
    if (family->cause->excuse == NULL) {
        return false;
    }
    int64_t cost = family->cause->excuse(inquiry, family->moves);
    int64_t count = (int64_t)family->moves.count;
    return cost >= 0 && target->count < 0 && -target->count < count &&
           (-target->count <= count - cost || inquiry->metric->lateness.max_dropped.value.units > 0);
}

static void search_singles(struct hearing *hearing, const struct target *target)
{
    struct inquiry *inquiry = &hearing->inquiry;
    for (size_t i = 0; i < inquiry->families.count; i++) {
        const struct family *family = &inquiry->families.items[i];
        size_t known = hearing->fits.count;
        if (is_worth_searching(hearing, family, search_size(family)) &&
            !search_run(inquiry, target, family, NULL, &hearing->fits)) {
            hearing->undecided |= family->cause->excuse != NULL && !family->stretch &&
                                  family->cause->excuse(inquiry, family->moves) >= 0 && target->count <= 0 &&
                                  -target->count <= (int64_t)family->moves.count;
        }
        /* Not every subset was tried, or one fits that luck could explain. */
        hearing->undecided |= family->split == SPLIT_HEAD &&
                              (family->moves.count > HEAD_MOVES + 1 || hearing->fits.count > known) &&
                              may_be_allowed(inquiry, family, target);
    }
}

/* Whether two causes move one event, as when it is both lost and counted twice; the fit is then a simpler one
 * in disguise. */
static bool parts_overlap(const struct inquiry *inquiry, const struct fit *fit)
{
    struct interner first = {0};
    bool overlap = false;
    for (size_t i = 0; i < fit->parts[0].count; i++) {
        (void)interner_add(&first, INTERNER_KEY(inquiry->members[fit->parts[0].items[i].member].identity));
    }
    for (size_t i = 0; i < fit->parts[1].count; i++) {
        overlap |=
            interner_find(&first, INTERNER_KEY(inquiry->members[fit->parts[1].items[i].member].identity)) !=
            INTERNER_ABSENT;
    }
    interner_free(&first);
    return overlap;
}

static void search_pairs(struct hearing *hearing, const struct target *target)
{
    struct inquiry *inquiry = &hearing->inquiry;
    struct fits *fits = &hearing->fits;
    size_t singles = fits->count;
    for (size_t i = 0; i < inquiry->families.count; i++) {
        for (size_t j = i + 1; j < inquiry->families.count; j++) {
            const struct family *a = &inquiry->families.items[i];
            const struct family *b = &inquiry->families.items[j];
            double size = search_size(a) * search_size(b);
            if (a->cause != b->cause && !a->stretch && !b->stretch &&
                size * inquiry->inquest->odds.single <= 30 && size <= 1e9) {
                (void)search_run(inquiry, target, a, b, fits);
            }
        }
    }
    size_t kept = singles;
    for (size_t i = singles; i < fits->count; i++) {
        fits->items[kept] = fits->items[i];
        kept += !parts_overlap(inquiry, &fits->items[i]);
    }
    fits->count = kept;
}

static bool has_candidate(const struct hearing *hearing)
{
    for (size_t i = 0; i < hearing->fits.count; i++) {
        if (is_candidate(&hearing->fits.items[i])) {
            return true;
        }
    }
    return false;
}

void weigh_search(struct hearing *hearing)
{
    struct inquiry *inquiry = &hearing->inquiry;
    struct target target;
    if (inquiry->members == NULL) {
        hearing->undecided = (inquiry->standing->roles & ROLE_DROPPABLE) != 0;
        return;
    }
    if (inquiry->observed == NULL || !search_aim(inquiry, &target)) {
        return;
    }
    for (const struct cause *const *cause = causes; *cause != NULL; cause++) {
        if ((*cause)->propose != NULL) {
            (*cause)->propose(inquiry);
        }
    }
    search_singles(hearing, &target);
    if (!has_candidate(hearing)) {
        search_pairs(hearing, &target);
    }
    if (!has_candidate(hearing) && target.tolerance > target.slack) {
        target.slack = target.tolerance;
        search_singles(hearing, &target);
    }
}

const struct fit *weigh_rule_fit(const struct hearing *hearing, const struct family *family)
{
    for (const struct fit *fit = hearing->fits.items; fit < hearing->fits.items + hearing->fits.count;
         fit++) {
        if (fit->families[0] == family && fit->families[1] == NULL) {
            return fit;
        }
    }
    return NULL;
}

const struct fit *weigh_most_specific(const struct hearing *hearing, const struct fit *fit)
{
    const struct fit *first = hearing->fits.items;
    while (first->set != fit->set || (first->families[1] != NULL) != (fit->families[1] != NULL)) {
        first++;
    }
    return first;
}

/* A run that begins or ends with an event which a more specific cause could claim may be two faults side by
 * side. */
static bool has_doubtful_edge(const struct inquiry *inquiry, const struct fit *fit)
{
    for (size_t part = 0; part < 2 && fit->families[part] != NULL; part++) {
        const struct family *family = fit->families[part];
        struct moves moves = fit->parts[part];
        for (size_t i = 0; !family->proof && i < moves.count; i++) {
            const struct move *move = &moves.items[i];
            unsigned roles = inquiry->members[move->member].roles;
            bool edge =
                i == 0 || i + 1 == moves.count || move[-1].lane != move->lane || move[1].lane != move->lane;
            bool claimed = move->sign < 0 ? family->cause->excuse == NULL && move->partner == NO_PARTNER &&
                                                (roles & ROLE_PAST_ALLOWED) != 0
                                          : (roles & ROLE_HAS_COPIES) != 0;
            if (edge && claimed) {
                return true;
            }
        }
    }
    return false;
}

const struct fit *weigh_confident_fit(const struct hearing *hearing)
{
    const struct fit *end = hearing->fits.items + hearing->fits.count;
    for (const struct fit *fit = hearing->fits.items; fit < end; fit++) {
        if (fit->families[0]->proof && fit->families[1] == NULL) {
            return fit;
        }
    }
    const struct fit *best = smallest_unlikely(hearing);
    if (best == NULL || hearing->inquiry.inquest->work_left < 0) {
        return NULL;
    }
    for (const struct fit *rival = hearing->fits.items; rival < end; rival++) {
        bool by_luck = rival->space >= RIVAL_RATIO * best->space && luck(rival) > USUAL_LUCK_MAX;
        if (rival->set != best->set && is_candidate(rival) && !by_luck) {
            return NULL;
        }
    }
    best = weigh_most_specific(hearing, best);
    return has_doubtful_edge(&hearing->inquiry, best) ? NULL : best;
}

static void conclude_part(struct inquiry *inquiry, const struct cause *cause, struct moves named,
                          struct moves fitted, enum evidence evidence, const char *detail)
{
    struct finding *finding = inquiry_conclude(inquiry, cause, named, evidence, NULL);
    if (cause->elaborate != NULL) {
        cause->elaborate(inquiry, fitted, finding);
    }
    if (detail != NULL) {
        finding->detail = arena_printf(&inquiry->comparison->analysis->arena, "%s; the likeliest: %s", detail,
                                       finding->detail);
    }
}

/* The cheapest fit that the contract allows, since the pipeline may then be right; else the least likely by
 * luck. */
static const struct fit *lead_candidate(const struct hearing *hearing)
{
    const struct fit *lead = NULL;
    int64_t lead_cost = -1;
    for (const struct fit *fit = hearing->fits.items; fit < hearing->fits.items + hearing->fits.count;
         fit++) {
        int64_t cost = excuse_cost(hearing, fit);
        if (is_candidate(fit) && (lead == NULL || (cost >= 0 && (lead_cost < 0 || cost < lead_cost)) ||
                                  (lead_cost < 0 && luck(fit) < luck(lead)))) {
            lead = fit;
            lead_cost = cost;
        }
    }
    return lead == NULL || lead_cost >= 0 ? lead : weigh_most_specific(hearing, lead);
}

static void conclude_candidates(struct hearing *hearing, const struct fit *lead)
{
    LIST(struct move) all = {0};
    struct interner sets = {0};
    bool crowded = false;
    for (const struct fit *fit = hearing->fits.items; fit < hearing->fits.items + hearing->fits.count;
         fit++) {
        bool fresh_family = fit == hearing->fits.items || fit[-1].families[0] != fit->families[0] ||
                            fit[-1].families[1] != fit->families[1];
        for (size_t part = 0; is_candidate(fit) && part < 2 && fit->families[part] != NULL; part++) {
            struct moves moves = fit->crowded && fresh_family ? fit->families[part]->moves : fit->parts[part];
            for (size_t i = 0; i < moves.count; i++) {
                LIST_PUSH(all, moves.items[i]);
            }
            (void)interner_add(&sets, INTERNER_KEY(fit->set));
            crowded |= fit->crowded;
        }
    }
    struct inquiry *inquiry = &hearing->inquiry;
    bool alone = interner_count(&sets) == 1 && !crowded;
    const char *detail = alone ? "one set of events fits, but the figures cannot rule out another explanation"
                               : arena_printf(&inquiry->arena, "%s%zu sets of events fit",
                                              crowded ? "at least " : "", interner_count(&sets));
    for (size_t part = 0; part < 2 && lead->families[part] != NULL; part++) {
        conclude_part(inquiry, lead->families[part]->cause,
                      alone ? lead->parts[part] : (struct moves){all.items, all.count}, lead->parts[part],
                      EVIDENCE_CANDIDATES, detail);
    }
    interner_free(&sets);
    free(all.items);
}

void weigh_conclude(struct hearing *hearing, const struct fit *fit)
{
    struct inquiry *inquiry = &hearing->inquiry;
    const struct fit *lead = fit != NULL ? fit : lead_candidate(hearing);
    if (fit == NULL && hearing->undecided && inquiry->comparison->side == SIDE_RESULTS &&
        (lead == NULL || excuse_cost(hearing, lead) < 0)) {
        inquiry->comparison->doubt =
            "some cells have too many late events to tell whether only those are missing";
        inquiry_conclude(inquiry, &cause_unexplained, (struct moves){0}, EVIDENCE_NONE,
                         "it has too many late events to tell whether only those are missing")
            ->severity = SEVERITY_WARN;
    } else if (lead == NULL) {
        bool searched = inquiry->members != NULL && inquiry->inquest->work_left >= 0;
        (void)inquiry_conclude(inquiry, &cause_unexplained, (struct moves){0}, EVIDENCE_NONE,
                               searched ? NULL
                                        : "it was not searched in full, as too many cells are wrong; narrow "
                                          "the run with --since and --until");
    } else if (fit == NULL) {
        conclude_candidates(hearing, lead);
    }
    for (size_t part = 0; fit != NULL && part < 2 && fit->families[part] != NULL; part++) {
        conclude_part(inquiry, fit->families[part]->cause, fit->parts[part], fit->parts[part],
                      fit->families[part]->proof ? EVIDENCE_PROVEN : EVIDENCE_EXACT, NULL);
    }
}
