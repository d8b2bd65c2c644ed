#include "parity/causes/offset_runs.h"

static void offer_runs(struct inquiry *inquiry, const struct cause *cause, struct moves moves)
{
    for (size_t i = 0; i < moves.count; i++) {
        moves.items[i].lane = (uint32_t)inquiry->members[moves.items[i].member].partition;
    }
    inquiry_offer(inquiry, (struct family){cause, SHAPE_RUN, SPLIT_ALONE, .moves = moves});
    inquiry_offer(inquiry, (struct family){cause, SHAPE_RUN, .moves = moves});
    inquiry_offer(inquiry,
                  (struct family){cause, SHAPE_EDGE, SPLIT_TOGETHER, .stretch = true, .moves = moves});
    inquiry_offer(inquiry, (struct family){cause, SHAPE_RUN, SPLIT_TOGETHER, .stretch = moves.count > 24,
                                           .moves = moves});
    inquiry_offer(inquiry, (struct family){cause, SHAPE_ALL, SPLIT_SUBSETS, .stretch = true, .moves = moves});
}

void offset_runs_offer(struct inquiry *inquiry, const struct cause *cause, int sign)
{
    offer_runs(inquiry, cause, inquiry_select(inquiry, sign, ROLE_COUNTED, 0, 0));
    if (sign < 0) {
        /* An event that is skipped still counts if a copy of it gets through. */
        offer_runs(inquiry, cause, inquiry_select(inquiry, sign, ROLE_COUNTED, 0, ROLE_HAS_COPIES));
    }
}

void offset_runs_elaborate(struct inquiry *inquiry, struct moves moves, struct finding *finding)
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
            int32_t candidate = inquiry->members[moves.items[i].member].partition;
            partition = candidate > below ? LESSER(partition, candidate) : partition;
        }
        for (size_t i = 0; i < moves.count; i++) {
            const struct member *member = &inquiry->members[moves.items[i].member];
            first = member->partition == partition ? LESSER(first, member->offset) : first;
            last = member->partition == partition ? GREATER(last, member->offset) : last;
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
    finding->detail = arena_text(&inquiry->comparison->analysis->arena, buffer_span(&text));
    buffer_free(&text);
}
