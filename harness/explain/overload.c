#include "explain/explain.h"

#include <math.h>

#include "compare/cell_view.h"
#include "compare/cell_walk.h"
#include "explain/cause.h"

/* Estimates from a sample may be this far off, all together. */
static const double SAMPLE_BIAS_MAX = 0.1;

struct ordinals {
    int64_t first, last;
};

struct cell_load {
    int64_t events;
    bool is_allowed;      /* a loss that the lateness policy allows */
    bool may_be_load;     /* for a reason that overload could be behind */
    bool has_other_cause; /* for one that it could not */
    bool is_from_load;
};

struct assessment {
    struct comparison *comparison;
    const struct facts *facts;
    size_t fault_count;
    struct ordinals spans[FAULTS_MAX]; /* of the input, for each fault that overloads */
    size_t indexes[FAULTS_MAX];
    int64_t ordinal;
    struct cell_load *cells;
};

static bool overloads(const struct fault_fact *fault)
{
    return fault->hits > 0 && fault_fact_has(fault, FAULT_OVERLOADS);
}

static bool widen_spans(void *context, const struct record *record, struct error *error)
{
    (void)error;
    struct assessment *assessment = context;
    for (size_t i = 0; i < assessment->fault_count; i++) {
        const struct fault_fact *fault = &assessment->facts->faults.items[assessment->indexes[i]];
        if ((record->faults >> assessment->indexes[i] & 1) != 0 ||
            (fault->began_ms > 0 && record->seen_ms >= fault->began_ms &&
             record->seen_ms <= fault->ended_ms)) {
            assessment->spans[i].first = LESSER(assessment->spans[i].first, assessment->ordinal);
            assessment->spans[i].last = assessment->ordinal;
        }
    }
    assessment->ordinal++;
    return true;
}

static bool count_under_load(void *context, struct cell_walk *walk, struct error *error)
{
    (void)error;
    struct assessment *assessment = context;
    struct comparison *comparison = assessment->comparison;
    const struct ledger_entry *entry = walk->entry;
    bool under_load = false;
    bool judged = false;
    for (size_t i = 0; i < assessment->fault_count; i++) {
        under_load |=
            assessment->spans[i].first <= entry->ordinal && entry->ordinal <= assessment->spans[i].last;
    }
    if (!under_load || !entry_counts(entry)) {
        return true;
    }
    for (size_t i = 0; i < walk->window_count; i++) {
        uint32_t cell = cell_walk_cell(walk, i);
        if (cell != INTERNER_ABSENT && cell_is_judged(&comparison->cells.items[cell])) {
            comparison->overload.cells += assessment->cells[cell].events++ == 0;
            judged = true;
        }
    }
    comparison->overload.events += judged;
    return true;
}

/* NULL unless the finding is about one of this comparison's cells. */
static struct cell_load *load_of(const struct assessment *assessment, const struct finding *finding)
{
    uint32_t cell = cell_of_finding(assessment->comparison, finding);
    return cell != INTERNER_ABSENT ? &assessment->cells[cell] : NULL;
}

static void mark_cells(struct assessment *assessment)
{
    const struct findings *findings = &assessment->comparison->analysis->findings;
    for (const struct finding *finding = findings->items; finding < findings->items + findings->count;
         finding++) {
        struct cell_load *cell = load_of(assessment, finding);
        bool is_loss = cause_named(finding->cause)->is_loss;
        if (cell != NULL && finding->severity == SEVERITY_FAIL) {
            *(is_loss || finding->evidence > EVIDENCE_EXACT ? &cell->may_be_load : &cell->has_other_cause) =
                true;
        } else if (cell != NULL) {
            cell->is_allowed |= finding->severity == SEVERITY_ACCEPTED;
        }
    }
}

/* How far the row is from the expected figures, in the first count that differs or else the first sum. */
struct deviation {
    double share; /* 0 if no count or sum differs */
    double events;
};

static struct deviation deviation_of(const struct comparison *comparison, uint32_t cell)
{
    static const enum measure_kind kinds[] = {MEASURE_COUNT, MEASURE_SUM};
    struct cell_view view = cell_at(comparison, cell);
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        for (size_t i = 0; i < view.metric->measure_count; i++) {
            struct decimal expected = cell_expected_figure(&view, i);
            struct decimal published = cell_published_figure(&view, i);
            if (view.metric->measures[i].kind == kinds[k] && figure_or_zero(expected) != 0 &&
                (decimal_is_null(published) || decimal_compare(published, expected) != 0)) {
                long double difference = figure_or_zero(published) - decimal_approximate(expected);
                return (struct deviation){(double)(difference / decimal_approximate(expected)),
                                          kinds[k] == MEASURE_COUNT ? (double)difference : 0};
            }
        }
    }
    return (struct deviation){0};
}

struct error_spread {
    int64_t high, low, unrelated;
    int64_t calm, calm_wrong; /* cells with no event under load */
    double bias;              /* the sum of relative errors, each weighed by its cell's events */
    double weight;
};

static struct error_spread measure_spread(struct assessment *assessment)
{
    struct comparison *comparison = assessment->comparison;
    struct overload *overload = &comparison->overload;
    struct error_spread spread = {0};
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        struct cell_load *cell = &assessment->cells[i];
        const struct compared_cell *compared = &comparison->cells.items[i];
        bool wrong = compared->state == CELL_WRONG &&
                     (!cell->is_allowed || cell->may_be_load || cell->has_other_cause);
        if (cell->events == 0) {
            spread.calm += cell_is_judged(compared);
            spread.calm_wrong += wrong && cell->may_be_load;
            continue;
        }
        double weight = (double)comparison->expected.cells.items[i].events;
        struct deviation deviation = wrong ? deviation_of(comparison, i) : (struct deviation){0};
        cell->is_from_load = cell->may_be_load && !cell->has_other_cause && deviation.share != 0 &&
                             -deviation.events <= (double)cell->events;
        spread.unrelated += wrong && !cell->is_from_load;
        spread.weight += weight;
        if (cell->is_from_load) {
            *(deviation.share > 0 ? &spread.high : &spread.low) += 1;
            spread.bias += deviation.share * weight;
            overload->missing += (int64_t)fmax(-deviation.events, 0);
            overload->worst = fmax(overload->worst, fabs(deviation.share));
        }
    }
    overload->wrong_cells = spread.high + spread.low;
    return spread;
}

static void classify(struct overload *overload, struct error_spread spread)
{
    if (overload->cells == 0) {
        overload->doubt = "no judged cell holds an event that came under load";
    } else if (overload->wrong_cells == 0 && spread.unrelated == 0) {
        overload->conduct = BACKPRESSURE_SPILL;
    } else if (spread.calm_wrong > 0 && 2 * (int128)spread.calm_wrong * overload->cells >=
                                            (int128)overload->wrong_cells * spread.calm) {
        overload->doubt = "cells are wrong with or without the load, so it may not be the cause";
    } else if (spread.high == 0 && spread.low > spread.unrelated) {
        overload->conduct = BACKPRESSURE_DROP;
    } else if (LESSER(spread.high, spread.low) * 5 >= overload->wrong_cells &&
               overload->wrong_cells > spread.unrelated &&
               fabs(spread.bias) <= SAMPLE_BIAS_MAX * spread.weight) {
        overload->conduct = BACKPRESSURE_SAMPLE;
    } else {
        overload->doubt = "cells under load are wrong, but no count or sum shows dropping or sampling";
    }
}

static void accept_findings(struct assessment *assessment)
{
    struct analysis *analysis = assessment->comparison->analysis;
    assessment->comparison->overload.accepted = true;
    for (size_t i = 0; i < analysis->findings.count; i++) {
        struct finding *finding = &analysis->findings.items[i];
        const struct cell_load *cell = load_of(assessment, finding);
        if (cell != NULL && cell->is_from_load && finding->severity == SEVERITY_FAIL) {
            finding->severity = SEVERITY_ACCEPTED;
            finding->detail = arena_printf(
                &analysis->arena, "%s; the contract's backpressure allows it under load", finding->detail);
        }
    }
}

bool overload_assess(struct comparison *comparison, struct error *error)
{
    struct analysis *analysis = comparison->analysis;
    struct overload *overload = &comparison->overload;
    struct assessment assessment = {comparison, analysis->facts};
    for (size_t i = 0; i < LESSER(analysis->facts->faults.count, FAULTS_MAX); i++) {
        if (overloads(&analysis->facts->faults.items[i])) {
            assessment.indexes[assessment.fault_count] = i;
            assessment.spans[assessment.fault_count++] = (struct ordinals){INT64_MAX, -1};
        }
    }
    *overload = (struct overload){assessment.fault_count > 0 && comparison->side == SIDE_RESULTS,
                                  BACKPRESSURE_UNSTATED, analysis->unfinished};
    if (!overload->happened || overload->doubt != NULL) {
        return true;
    }
    assessment.cells = memory_new(comparison->cells.count, sizeof *assessment.cells);
    bool ok =
        packet_read(analysis->packet, STREAM_INPUT, (struct record_sink){widen_spans, &assessment}, error) &&
        cell_walk_run(&(struct cell_walk){comparison, count_under_load, &assessment}, error);
    if (ok) {
        mark_cells(&assessment);
        classify(overload, measure_spread(&assessment));
    }
    if (ok && overload->doubt == NULL && overload->conduct != BACKPRESSURE_SPILL &&
        overload->conduct == comparison->metric->backpressure) {
        accept_findings(&assessment);
    }
    free(assessment.cells);
    return ok;
}
