#include "explain/causes/offset_runs.h"

static void offer_runs(struct wrong_cell *cell, const struct cause *cause, struct moves moves)
{
    for (size_t i = 0; i < moves.count; i++) {
        moves.items[i].lane = (uint32_t)moved_record(cell, moves, i)->partition;
    }
    wrong_cell_offer(cell, (struct family){cause, SHAPE_RUN, SPLIT_ALONE, .moves = moves});
    wrong_cell_offer(cell, (struct family){cause, SHAPE_RUN, .moves = moves});
    wrong_cell_offer(cell,
                     (struct family){cause, SHAPE_EDGE, SPLIT_TOGETHER, .is_unusual = true, .moves = moves});
    wrong_cell_offer(cell, (struct family){cause, SHAPE_RUN, SPLIT_TOGETHER, .is_unusual = moves.count > 24,
                                           .moves = moves});
    if (moves.count > 0 && moves.items[0].sign > 0) {
        wrong_cell_offer(
            cell, (struct family){cause, SHAPE_ALL, SPLIT_SUBSETS, .is_unusual = true, .moves = moves});
    }
}

void offset_runs_offer(struct wrong_cell *cell, const struct cause *cause, int sign)
{
    wrong_cell_offer(cell,
                     (struct family){cause, SHAPE_ALL, .is_confirmed = true,
                                     .moves = wrong_cell_select(cell, sign, ROLE_COUNTED, ROLE_IN_RUN, 0)});
    offer_runs(cell, cause, wrong_cell_select(cell, sign, ROLE_COUNTED, 0, 0));
    if (sign < 0) {
        /* An event that is skipped still counts if a duplicate of it gets through. */
        offer_runs(cell, cause, wrong_cell_select(cell, sign, ROLE_COUNTED, 0, ROLE_HAS_DUPLICATES));
    }
}

void offset_runs_describe(struct wrong_cell *cell, struct moves moves, struct finding *finding)
{
    enum {
        PARTITIONS_SHOWN = 8
    };
    struct buffer text = {0};
    buffer_add_text(&text, finding->detail);
    for (int32_t shown = 0, below = PARTITION_NONE; shown < PARTITIONS_SHOWN; shown++) {
        int32_t partition = INT32_MAX;
        int64_t first = INT64_MAX;
        int64_t last = 0;
        for (size_t i = 0; i < moves.count; i++) {
            int32_t candidate = moved_record(cell, moves, i)->partition;
            partition = candidate > below ? LESSER(partition, candidate) : partition;
        }
        for (size_t i = 0; i < moves.count; i++) {
            const struct cell_record *record = moved_record(cell, moves, i);
            first = record->partition == partition ? LESSER(first, record->offset) : first;
            last = record->partition == partition ? GREATER(last, record->offset) : last;
        }
        if (partition == INT32_MAX) {
            break;
        }
        buffer_printf(&text, "%s partition %d, offset%s %lld", shown == 0 ? ":" : ";", partition,
                      first == last ? "" : "s", (long long)first);
        if (first != last) {
            buffer_printf(&text, " to %lld", (long long)last);
        }
        below = partition;
    }
    finding->detail = arena_text(&cell->comparison->analysis->arena, buffer_span(&text));
    buffer_free(&text);
}
