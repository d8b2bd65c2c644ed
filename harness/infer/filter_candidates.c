#include "infer/filter_candidates.h"

#include <math.h>

#include "infer/fit.h"

enum {
    REMOVED_MIN = 3, /* fewer events are more likely lost than filtered */
    SINGLE_VALUES_MAX = 24,
    PAIRED_VALUES_MAX = 10,
    SUBSET_VALUES_MAX = 6
};

static void add(struct draft_filters *candidates, const struct draft *draft, struct draft_filter filter)
{
    size_t passing = 0;
    size_t removed = 0;
    for (size_t i = 0; i < draft->events->rows.count && (passing == 0 || removed < REMOVED_MIN); i++) {
        if (!draft->events->rows.items[i].is_removal) {
            *(fit_filter_passes(&filter, i) ? &passing : &removed) += 1;
        }
    }
    if (passing > 0 && removed >= REMOVED_MIN) {
        LIST_PUSH(*candidates, filter);
    }
}

/* Spelled as the shorter list: of the values that pass, or of the others. */
static void add_values(struct draft_filters *candidates, const struct draft *draft,
                       const struct sample_column *field, uint64_t passing)
{
    size_t count = interner_count(&field->values);
    uint64_t others = ((UINT64_C(1) << count) - 1) & ~passing;
    bool is_negated = others != 0 && __builtin_popcountll(others) < __builtin_popcountll(passing);
    add(candidates, draft,
        (struct draft_filter){field, is_negated ? DRAFT_NONE_OF : DRAFT_ONE_OF,
                              is_negated ? others : passing});
}

static void add_published_groups(struct draft_filters *candidates, const struct draft *draft,
                                 const struct draft_group *group)
{
    size_t count = interner_count(&group->field->values);
    uint64_t published = 0;
    if (group->column == NULL || count > DRAFT_FILTER_VALUES_MAX) {
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t found = interner_find(&group->column->values, interner_key(&group->field->values, i));
        published |= (uint64_t)(found != INTERNER_ABSENT) << i;
    }
    add_values(candidates, draft, group->field, published);
}

static void add_subsets(struct draft_filters *candidates, const struct draft *draft,
                        const struct sample_column *field)
{
    size_t count = interner_count(&field->values);
    if (count < 2 || count > SINGLE_VALUES_MAX || field->type == FIELD_DECIMAL || field->type == FIELD_ANY) {
        return;
    }
    uint64_t all = (UINT64_C(1) << count) - 1;
    for (uint64_t subset = 1; count <= SUBSET_VALUES_MAX && subset < all; subset++) {
        add_values(candidates, draft, field, subset);
    }
    for (size_t i = 0; count > SUBSET_VALUES_MAX && i < count; i++) {
        for (size_t j = count <= PAIRED_VALUES_MAX ? 0 : i; j <= i; j++) {
            uint64_t subset = UINT64_C(1) << i | UINT64_C(1) << j;
            add_values(candidates, draft, field, subset);
            add_values(candidates, draft, field, all & ~subset);
        }
    }
}

/* Round limits, each with the limit itself passing and not. */
static void add_limits(struct draft_filters *candidates, const struct draft *draft,
                       const struct sample_column *field)
{
    static const double leads[] = {1, 2, 2.5, 3, 4, 5};
    double unit = 1;
    for (size_t i = 0; i < interner_count(&field->values); i++) {
        unit = field->parsed[i].last_place > 0 ? fmin(unit, field->parsed[i].last_place) : unit;
    }
    double units = round(1 / unit); /* dividing by it gives what a decimal text parses to */
    double least = (double)decimal_approximate(field->least);
    double most = (double)decimal_approximate(field->most);
    for (size_t i = 0; i <= 7 * COUNT_OF(leads); i++) {
        size_t power = i == 0 ? 0 : (i - 1) / COUNT_OF(leads);
        double limit = i == 0 ? 0 : leads[(i - 1) % COUNT_OF(leads)] * pow(10, (double)power);
        if (limit >= least && limit <= most && (unit < 1 || fmod(limit, 1) < 0.5)) {
            add(candidates, draft, (struct draft_filter){field, DRAFT_AT_LEAST, .limit = limit});
            add(candidates, draft,
                (struct draft_filter){field, DRAFT_AT_LEAST, .limit = (limit * units + 1) / units});
            add(candidates, draft, (struct draft_filter){field, DRAFT_AT_MOST, .limit = limit});
            add(candidates, draft,
                (struct draft_filter){field, DRAFT_AT_MOST, .limit = (limit * units - 1) / units});
        }
    }
}

void filter_candidates_add(struct draft_filters *candidates, const struct draft *draft)
{
    const struct event_sample *events = draft->events;
    for (size_t i = 0; i < events->columns.count; i++) {
        add(candidates, draft, (struct draft_filter){&events->columns.items[i], DRAFT_EXISTS});
    }
    for (size_t i = 0; i < draft->group_count; i++) {
        add_published_groups(candidates, draft, &draft->groups[i]);
    }
    for (size_t i = 0; i < events->columns.count; i++) {
        const struct sample_column *field = &events->columns.items[i];
        if (!field->is_time && !sample_column_is_numeric(field) && field != draft->id.field) {
            add_subsets(candidates, draft, field);
        }
    }
    for (size_t i = 0; i < events->columns.count; i++) {
        const struct sample_column *field = &events->columns.items[i];
        if (!field->is_time && draft_is_amount(draft, field)) {
            add_limits(candidates, draft, field);
        }
        if (!field->is_time && sample_column_is_numeric(field) && field != draft->id.field) {
            add_subsets(candidates, draft, field);
        }
    }
}
