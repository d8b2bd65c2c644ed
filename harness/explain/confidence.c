#include "explain/confidence.h"

#include "explain/cause.h"

/* The most luck that an exact finding may need. One cause acting as it usually does is believed sooner than
 * an unusual family or a pair of causes, of which there are many more. */
static const double USUAL_LUCK_MAX = 4e-3;
static const double UNUSUAL_LUCK_MAX = 1e-4;
/* A row that counts one event too few nearly always lacks one event, and every event is tried. If one alone
 * has the amount, and amounts seldom repeat, only two faults in one cell could make it the wrong one. */
static const double ONE_ABSENT_LUCK_MAX = 0.3;
/* One too many may also come from outside the snapshot. */
static const double ONE_EXTRA_LUCK_MAX = 0.01;
static const double ONE_EVENT_CHANCE_MAX = 1e-3;
/* An unusual fit that would probably have fitted anyway is not even a candidate. */
static const double CANDIDATE_LUCK_MAX = 0.3;
/* A fit from a search this many times larger does not compete, if luck explains it. */
static const double ALTERNATIVE_RATIO = 1000;

static double luck(const struct fit *fit)
{
    return fit->space * fit->chance;
}

static bool is_unusual_fit(const struct fit *fit)
{
    return fit->families[1] != NULL || fit->families[0]->is_unusual;
}

static double luck_limit(const struct fit *fit)
{
    const struct move *first = fit->parts[0].items;
    if (is_unusual_fit(fit)) {
        return UNUSUAL_LUCK_MAX;
    }
    if (fit->parts[0].count > 1 || first->partner != NO_PARTNER || !fit->is_counted ||
        fit->chance > ONE_EVENT_CHANCE_MAX) {
        return USUAL_LUCK_MAX;
    }
    return first->sign < 0 ? ONE_ABSENT_LUCK_MAX : ONE_EXTRA_LUCK_MAX;
}

static bool is_unlikely(const struct fit *fit)
{
    return !fit->crowded && luck(fit) <= luck_limit(fit);
}

static bool is_candidate(const struct fit *fit)
{
    return !is_unusual_fit(fit) || luck(fit) <= CANDIDATE_LUCK_MAX ||
           (fit->chance >= 1 && fit->families[1] == NULL);
}

static int64_t allowed_cost_of(const struct cell_search *search, const struct fit *fit)
{
    const struct cause *cause = fit->families[0]->cause;
    return fit->families[1] == NULL && cause->allowed_cost != NULL && is_candidate(fit)
               ? cause->allowed_cost(&search->cell, fit->parts[0])
               : -1;
}

static const struct fit *smallest_unlikely(const struct cell_search *search)
{
    const struct fit *best = NULL;
    for (const struct fit *fit = search->fits.items; fit < search->fits.items + search->fits.count; fit++) {
        best = is_unlikely(fit) && (best == NULL || fit->space < best->space) ? fit : best;
    }
    return best;
}

/* Roughly: one hypothesis in as many as there are moves has the right count. */
static bool is_worth_searching(const struct cell_search *search, const struct family *family, double size)
{
    const struct fit *best = smallest_unlikely(search);
    double chance = odds_of_match(&search->cell.explainer->odds, family->moves.count);
    double space = size / (double)family->moves.count;
    if (best != NULL && space > ALTERNATIVE_RATIO * best->space && space * chance > 1) {
        return false;
    }
    return !family->is_unusual || size <= 1 << 24;
}

/* Whether the contract may allow the cell to lack just as many of the family's events as it does. */
static bool may_be_allowed(const struct wrong_cell *cell, const struct family *family,
                           const struct target *target)
{
    if (family->cause->allowed_cost == NULL) {
        return false;
    }
    int64_t cost = family->cause->allowed_cost(cell, family->moves);
    int64_t count = (int64_t)family->moves.count;
    return cost >= 0 && target->count < 0 && -target->count < count &&
           (-target->count <= count - cost || cell->metric->lateness.max_dropped.value.units > 0);
}

static void search_singles(struct cell_search *search, const struct target *target)
{
    struct wrong_cell *cell = &search->cell;
    for (size_t i = 0; i < cell->families.count; i++) {
        const struct family *family = &cell->families.items[i];
        size_t known = search->fits.count;
        if (is_worth_searching(search, family, search_size(family)) &&
            !search_run(cell, target, family, NULL, &search->fits)) {
            search->undecided |= family->cause->allowed_cost != NULL && !family->is_unusual &&
                                 family->cause->allowed_cost(cell, family->moves) >= 0 &&
                                 target->count <= 0 && -target->count <= (int64_t)family->moves.count;
        }
        /* Not every subset was tried, or one fits that luck could explain. */
        search->undecided |= family->split == SPLIT_HEAD &&
                             (family->moves.count > HEAD_MOVES + 1 || search->fits.count > known) &&
                             may_be_allowed(cell, family, target);
    }
}

/* Whether two causes move one event, as when it is both lost and counted twice; the fit is then the same as a
 * simpler one. */
static bool parts_overlap(const struct wrong_cell *cell, const struct fit *fit)
{
    struct interner first = {0};
    bool overlap = false;
    for (size_t i = 0; i < fit->parts[0].count; i++) {
        (void)interner_add(&first, INTERNER_KEY(moved_record(cell, fit->parts[0], i)->identity));
    }
    for (size_t i = 0; i < fit->parts[1].count; i++) {
        uint64_t identity = moved_record(cell, fit->parts[1], i)->identity;
        overlap |= interner_find(&first, INTERNER_KEY(identity)) != INTERNER_ABSENT;
    }
    interner_free(&first);
    return overlap;
}

/* Those with a family of known fate, or the others. */
static void search_pairs(struct cell_search *search, const struct target *target, bool with_known)
{
    struct wrong_cell *cell = &search->cell;
    struct fits *fits = &search->fits;
    size_t singles = fits->count;
    for (size_t i = 0; i < cell->families.count; i++) {
        for (size_t j = i + 1; j < cell->families.count; j++) {
            const struct family *a = &cell->families.items[i];
            const struct family *b = &cell->families.items[j];
            double size = search_size(a) * search_size(b);
            if ((a->known_fate != NULL || b->known_fate != NULL) == with_known &&
                (a->cause != b->cause || with_known) && !a->is_unusual && !b->is_unusual &&
                size * cell->explainer->odds.single <= 30 && size <= 1e9) {
                (void)search_run(cell, target, a, b, fits);
            }
        }
    }
    size_t kept = singles;
    for (size_t i = singles; i < fits->count; i++) {
        fits->items[kept] = fits->items[i];
        kept += !parts_overlap(cell, &fits->items[i]);
    }
    fits->count = kept;
}

static bool has_candidate(const struct cell_search *search)
{
    for (size_t i = 0; i < search->fits.count; i++) {
        if (is_candidate(&search->fits.items[i])) {
            return true;
        }
    }
    return false;
}

void confidence_search(struct cell_search *search)
{
    struct wrong_cell *cell = &search->cell;
    struct target target;
    if (cell->records == NULL) {
        search->undecided = (cell->compared->roles & ROLE_DROPPABLE) != 0;
        return;
    }
    if (cell->published == NULL || !search_set_target(cell, &target)) {
        return;
    }
    search_singles(search, &target);
    search_pairs(search, &target, true);
    if (!has_candidate(search)) {
        search_pairs(search, &target, false);
    }
    if (!has_candidate(search) && target.tolerance > target.slack) {
        target.slack = target.tolerance;
        search_singles(search, &target);
    }
}

const struct fit *confidence_rule_fit(const struct cell_search *search, const struct family *family)
{
    for (const struct fit *fit = search->fits.items; fit < search->fits.items + search->fits.count; fit++) {
        if (fit->families[0] == family && fit->families[1] == NULL) {
            return fit;
        }
    }
    return NULL;
}

static bool has_known_part(const struct fit *fit)
{
    return fit->families[0]->known_fate != NULL ||
           (fit->families[1] != NULL && fit->families[1]->known_fate != NULL);
}

const struct fit *confidence_most_specific(const struct cell_search *search, const struct fit *fit)
{
    const struct fit *first = search->fits.items;
    for (const struct fit *other = first; other < first + search->fits.count; other++) {
        if (other->set == fit->set && has_known_part(other)) {
            return other;
        }
    }
    while (first->set != fit->set || (first->families[1] != NULL) != (fit->families[1] != NULL)) {
        first++;
    }
    return first;
}

/* Whether the fit gives its own cause to an event whose fate is known to be another. */
static bool takes_known_event(const struct wrong_cell *cell, const struct fit *fit)
{
    bool *is_known = memory_new(cell->record_count, sizeof *is_known);
    bool takes = false;
    for (size_t i = 0; i < cell->families.count; i++) {
        const struct family *family = &cell->families.items[i];
        for (size_t j = 0; family->known_fate != NULL && j < family->moves.count; j++) {
            is_known[family->moves.items[j].record] = true;
        }
    }
    for (size_t part = 0; part < 2 && fit->families[part] != NULL; part++) {
        for (size_t i = 0; fit->families[part]->known_fate == NULL && i < fit->parts[part].count; i++) {
            takes |= is_known[fit->parts[part].items[i].record];
        }
    }
    free(is_known);
    return takes;
}

static bool has_equal_version(const struct wrong_cell *cell, uint32_t index)
{
    const struct cell_record *own = &cell->records[index];
    for (const struct cell_record *other = cell->records; other < cell->records + cell->record_count;
         other++) {
        bool is_equal = other != own && other->identity == own->identity;
        for (size_t i = 0; is_equal && i < cell->metric->measure_count; i++) {
            is_equal = decimal_same(other->values[i], own->values[i]);
        }
        if (is_equal) {
            return true;
        }
    }
    return false;
}

/* A run that begins or ends with an event which a more specific cause could claim may be two faults side by
 * side. */
static bool has_doubtful_edge(const struct wrong_cell *cell, const struct fit *fit)
{
    for (size_t part = 0; part < 2 && fit->families[part] != NULL; part++) {
        const struct family *family = fit->families[part];
        struct moves moves = fit->parts[part];
        for (size_t i = 0; !family->proof && i < moves.count; i++) {
            const struct move *move = &moves.items[i];
            unsigned roles = cell->records[move->record].roles;
            bool edge =
                i == 0 || i + 1 == moves.count || move[-1].lane != move->lane || move[1].lane != move->lane;
            bool claimed =
                edge && (move->sign < 0
                             ? family->cause->allowed_cost == NULL && move->partner == NO_PARTNER &&
                                   (roles & ROLE_PAST_ALLOWED) != 0
                             : (roles & ROLE_HAS_DUPLICATES) != 0 && has_equal_version(cell, move->record));
            if (claimed) {
                return true;
            }
        }
    }
    return false;
}

const struct fit *confidence_confident_fit(const struct cell_search *search)
{
    const struct fit *end = search->fits.items + search->fits.count;
    for (const struct fit *fit = search->fits.items; fit < end; fit++) {
        if (fit->families[0]->proof && fit->families[1] == NULL) {
            return fit;
        }
    }
    for (const struct fit *fit = search->fits.items; fit < end; fit++) {
        if (fit->families[0]->is_confirmed && fit->families[1] == NULL) {
            return confidence_most_specific(search, fit);
        }
    }
    const struct fit *best = smallest_unlikely(search);
    if (best == NULL || search->cell.explainer->work_left < 0) {
        return NULL;
    }
    for (const struct fit *alternative = search->fits.items; alternative < end; alternative++) {
        bool by_luck =
            alternative->space >= ALTERNATIVE_RATIO * best->space && luck(alternative) > USUAL_LUCK_MAX;
        if (alternative->set != best->set && is_candidate(alternative) && !by_luck) {
            return NULL;
        }
    }
    best = confidence_most_specific(search, best);
    bool is_doubtful = has_doubtful_edge(&search->cell, best) || takes_known_event(&search->cell, best);
    return is_doubtful && !search->knows_cause ? NULL : best;
}

static void conclude_part(struct wrong_cell *cell, const struct family *family, struct moves named,
                          struct moves fitted, enum evidence evidence, const char *detail)
{
    struct finding *finding = wrong_cell_conclude(cell, family->cause, named, evidence, family->known_fate);
    if (family->cause->describe != NULL && family->known_fate == NULL) {
        family->cause->describe(cell, fitted, finding);
    }
    if (detail != NULL) {
        finding->detail = arena_printf(&cell->comparison->analysis->arena, "%s; the likeliest: %s", detail,
                                       finding->detail);
    }
}

/* The cheapest fit that the contract allows, since the pipeline may then be right; else the least likely by
 * luck. */
static const struct fit *lead_candidate(const struct cell_search *search)
{
    const struct fit *lead = NULL;
    int64_t lead_cost = -1;
    for (const struct fit *fit = search->fits.items; fit < search->fits.items + search->fits.count; fit++) {
        int64_t cost = allowed_cost_of(search, fit);
        if (is_candidate(fit) && (lead == NULL || (cost >= 0 && (lead_cost < 0 || cost < lead_cost)) ||
                                  (lead_cost < 0 && luck(fit) < luck(lead)))) {
            lead = fit;
            lead_cost = cost;
        }
    }
    return lead == NULL || lead_cost >= 0 ? lead : confidence_most_specific(search, lead);
}

static void conclude_candidates(struct cell_search *search, const struct fit *lead)
{
    LIST(struct move) all = {0};
    struct interner sets = {0};
    bool crowded = false;
    for (const struct fit *fit = search->fits.items; fit < search->fits.items + search->fits.count; fit++) {
        bool fresh_family = fit == search->fits.items || fit[-1].families[0] != fit->families[0] ||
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
    struct wrong_cell *cell = &search->cell;
    bool alone = interner_count(&sets) == 1 && !crowded;
    const char *detail = alone ? "one set of events fits, but the figures cannot rule out another explanation"
                               : arena_printf(&cell->arena, "%s%zu sets of events fit",
                                              crowded ? "at least " : "", interner_count(&sets));
    for (size_t part = 0; part < 2 && lead->families[part] != NULL; part++) {
        conclude_part(cell, lead->families[part],
                      alone ? lead->parts[part] : (struct moves){all.items, all.count}, lead->parts[part],
                      EVIDENCE_CANDIDATES, detail);
    }
    interner_free(&sets);
    free(all.items);
}

void confidence_conclude(struct cell_search *search, const struct fit *fit)
{
    struct wrong_cell *cell = &search->cell;
    const struct fit *lead = fit != NULL ? fit : lead_candidate(search);
    if (fit == NULL && search->undecided && cell->comparison->side == SIDE_RESULTS &&
        (lead == NULL || allowed_cost_of(search, lead) < 0)) {
        cell->comparison->doubt =
            "some cells have too many late events to tell whether only those are missing";
        wrong_cell_conclude(cell, &cause_unexplained, (struct moves){0}, EVIDENCE_NONE,
                            "it has too many late events to tell whether only those are missing")
            ->severity = SEVERITY_WARN;
    } else if (lead == NULL) {
        bool searched = cell->records != NULL && cell->explainer->work_left >= 0;
        conclude_part(cell, &(struct family){&cause_unexplained}, (struct moves){0}, (struct moves){0},
                      EVIDENCE_NONE, NULL);
        if (!searched) {
            struct findings *findings = &cell->comparison->analysis->findings;
            findings->items[findings->count - 1].detail =
                "it was not searched in full, as too many cells are wrong; narrow the run with --since and "
                "--until";
        }
    } else if (fit == NULL) {
        conclude_candidates(search, lead);
    }
    for (size_t part = 0; fit != NULL && part < 2 && fit->families[part] != NULL; part++) {
        conclude_part(cell, fit->families[part], fit->parts[part], fit->parts[part],
                      fit->families[part]->proof ? EVIDENCE_PROVEN : EVIDENCE_EXACT, NULL);
    }
}
