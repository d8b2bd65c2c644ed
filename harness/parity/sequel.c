#include "parity/sequel.h"

void sequel_add_correction(struct inquest *inquest, const struct member *correction)
{
    if (interner_add(&inquest->corrected, INTERNER_KEY(correction->identity)) == inquest->corrections.count) {
        LIST_PUSH(inquest->corrections, *correction);
    }
}

/* Whether the member is the cell's last version of its event, and does not count. Ask from the last member
 * back. */
static bool is_stranded(const struct member *member, struct interner *met)
{
    size_t known = interner_count(met);
    return (member->roles & (ROLE_COUNTED | ROLE_SUPERSEDED)) != 0 &&
           interner_add(met, INTERNER_KEY(member->identity)) == known && (member->roles & ROLE_COUNTED) == 0;
}

bool sequel_needs_corrections(const struct inquest *inquest)
{
    bool found = false;
    for (size_t cell = 0; !found && cell < inquest->comparison->standings.count; cell++) {
        const struct standing *standing = &inquest->comparison->standings.items[cell];
        struct interner met = {0};
        for (size_t i = standing->member_count;
             !found && (standing->roles & ROLE_SUPERSEDED) != 0 && i-- > 0;) {
            found = is_stranded(&standing->members[i], &met);
        }
        interner_free(&met);
    }
    return found;
}

/* A version stays in its cell if the correction that would take it away, to another cell or to none, comes
 * too late for that cell. It then has the correction's lateness. */
static void date_retractions(const struct inquest *inquest, struct standing *standing, int64_t end_ms)
{
    struct interner replaced = {0};
    for (size_t i = standing->member_count; i-- > 0;) {
        struct member *member = &standing->members[i];
        uint32_t number = interner_find(&inquest->corrected, INTERNER_KEY(member->identity));
        if (number == INTERNER_ABSENT || !is_stranded(member, &replaced)) {
            continue;
        }
        const struct member *correction = &inquest->corrections.items[number];
        unsigned lateness = member_lateness(inquest->comparison, correction->clock_ms, end_ms);
        if (lateness != 0 && correction->ordinal > member->ordinal) {
            member->roles |=
                ROLE_RETRACTED_LATE | lateness | (correction->roles & (ROLE_ON_PURPOSE | ROLE_SIDELINED));
            member->clock_ms = correction->clock_ms;
            member->mover = correction->mover;
        }
    }
    interner_free(&replaced);
}

static int ascending(const void *left, const void *right)
{
    return ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

bool sequel_apply(struct inquest *inquest, struct error *error)
{
    const struct comparison *comparison = inquest->comparison;
    LIST(int64_t) movers = {0};
    for (size_t cell = 0; cell < comparison->standings.count; cell++) {
        struct standing *standing = &comparison->standings.items[cell];
        date_retractions(inquest, standing, comparison->sheet.cells.items[cell].window.end_ms);
        for (size_t i = 0; i < standing->member_count; i++) {
            struct member *member = &standing->members[i];
            /* Late records have had first pick of the letters. */
            member->roles |= side_channel_claim(&comparison->analysis->late, member->letter, member->ordinal)
                                 ? ROLE_SIDELINED
                                 : 0U;
            if ((member->roles & ROLE_LATE) != 0) {
                LIST_PUSH(movers, member->mover);
            }
        }
    }
    LIST_SORT(movers, ascending);
    for (size_t i = 0; i < movers.count; i++) {
        movers.items[interner_add(&inquest->movers, INTERNER_KEY(movers.items[i]))] = movers.items[i];
    }
    bool ok = analysis_name_events(comparison->analysis, movers.items, interner_count(&inquest->movers),
                                   &inquest->mover_names, error);
    free(movers.items);
    return ok;
}

const char *sequel_name_mover(const struct inquest *inquest, int64_t ordinal)
{
    return inquest->mover_names.items[interner_find(&inquest->movers, INTERNER_KEY(ordinal))];
}
