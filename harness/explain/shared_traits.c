#include "explain/trait_rules.h"

enum {
    TRAITS_SHOWN = 3,
    HOLDERS_MIN = 3 /* for a trait to be worth a word, unless it is awkward and all have it */
};

struct absent_events {
    const struct cell_record **items;
    size_t count, capacity;
};

/* Lists the events that are surely absent. A trait of theirs is a suspect, unless a counted event has it.
 * `holders` becomes how many of them have each trait, or -1 if a counted event of a wrong cell does. */
static bool find_suspects(struct explainer *explainer, enum absence absence, bool is_scattered,
                          struct absent_events *absent, int64_t *holders, bool *suspects, struct error *error)
{
    const struct comparison *comparison = explainer->comparison;
    size_t count = interner_count(&explainer->traits.texts);
    for (size_t cell = 0; cell < comparison->cells.count; cell++) {
        const struct compared_cell *compared = &comparison->cells.items[cell];
        for (uint32_t i = 0; i < compared->record_count; i++) {
            const struct cell_record *record = &compared->records[i];
            bool is_absent = record_is_blamed_for(explainer, record, &cause_events_lost) ||
                             record_is_blamed_for(explainer, record, &cause_events_missing);
            bool is_counted =
                (record->roles & (ROLE_COUNTED | ROLE_CLEARED)) == (ROLE_COUNTED | ROLE_CLEARED);
            bool has_no_row = record_is_blamed_for(explainer, record, &cause_window_missing);
            if (absence == ABSENT_ROWS ? has_no_row : is_absent) {
                LIST_PUSH(*absent, record);
            }
            is_absent |= has_no_row;
            for (size_t j = 0; j < TRAITS_MAX; j++) {
                uint32_t trait = record->traits[j];
                if (trait != INTERNER_ABSENT && holders[trait] >= 0) {
                    holders[trait] = is_counted ? -1 : holders[trait] + is_absent;
                }
            }
        }
    }
    for (uint32_t trait = 0; trait < count; trait++) {
        suspects[trait] = trait_is_awkward(&explainer->traits, trait)
                              ? holders[trait] > 0
                              : is_scattered && holders[trait] >= HOLDERS_MIN;
    }
    return records_clear_counted_traits(explainer, suspects, error);
}

/* "A or B": a few suspects, of which each absent event has one; NULL if there are none. Uses up `absent`. */
static const char *describe_suspects(struct explainer *explainer, struct absent_events absent,
                                     const bool *suspects)
{
    const struct traits *traits = &explainer->traits;
    struct buffer text = {0};
    size_t shown = 0;
    for (; absent.count > 0 && shown <= 3 * TRAITS_SHOWN; shown++) {
        uint32_t best = INTERNER_ABSENT;
        size_t most = 0;
        for (size_t i = 0; i < TRAITS_MAX; i++) {
            uint32_t trait = absent.items[0]->traits[i];
            size_t holders = 0;
            for (size_t j = 0; trait != INTERNER_ABSENT && suspects[trait] && j < absent.count; j++) {
                holders += record_has_trait(absent.items[j], trait);
            }
            best = holders > most ? trait : best;
            most = GREATER(most, holders);
        }
        if (best == INTERNER_ABSENT) {
            break;
        }
        if (shown <= TRAITS_SHOWN) {
            buffer_separate(&text, ", or ");
            buffer_add_text(&text, shown < TRAITS_SHOWN ? trait_text(traits, best) : "the like");
        }
        size_t kept = 0;
        for (size_t j = 0; j < absent.count; j++) {
            absent.items[kept] = absent.items[j];
            kept += !record_has_trait(absent.items[j], best);
        }
        absent.count = kept;
    }
    const char *joined = buffer_move_text(&text, &explainer->comparison->analysis->arena);
    return shown > 0 && absent.count == 0 ? joined : NULL;
}

bool shared_traits_find(struct explainer *explainer, enum absence absence, bool is_scattered,
                        struct shared_traits *shared, struct error *error)
{
    const struct traits *traits = &explainer->traits;
    uint32_t count = (uint32_t)interner_count(&traits->texts);
    bool *suspects = memory_new(count, sizeof *suspects);
    int64_t *holders = pager_new(explainer->comparison->analysis->pager, count, sizeof *holders);
    struct absent_events absent = {0};
    bool ok = find_suspects(explainer, absence, is_scattered, &absent, holders, suspects, error);
    *shared = (struct shared_traits){ok ? describe_suspects(explainer, absent, suspects) : NULL};
    int64_t most = HOLDERS_MIN - 1;
    for (uint32_t trait = 0; ok && trait < count; trait++) {
        if (suspects[trait] && trait_class_of(traits, trait) == TRAIT_TIME_SPELLING &&
            holders[trait] > most) {
            most = holders[trait];
            shared->by_some = trait_text(traits, trait);
        }
    }
    free(absent.items);
    pager_free(explainer->comparison->analysis->pager, holders);
    free(suspects);
    return ok;
}
