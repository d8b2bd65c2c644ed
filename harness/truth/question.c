#include "truth/question.h"

void event_changes_pack(struct buffer *out, const struct event_changes *changes)
{
    int64_t previous = 0;
    pack_unsigned(out, changes->count);
    for (size_t i = 0; i < changes->count; i++) {
        pack_signed(out, (changes->items[i].ordinal + 1 - previous) * changes->items[i].sign);
        previous = changes->items[i].ordinal + 1;
    }
}

void event_changes_unpack(struct unpacker *in, struct event_changes *changes, int64_t limit)
{
    int64_t next = 0;
    for (uint64_t count = unpack_unsigned(in); count > 0 && !in->failed; count--) {
        int64_t step = unpack_signed(in);
        in->failed |= step == 0 || step > limit - next || step < next - limit;
        if (!in->failed) {
            next += GREATER(step, -step);
            LIST_PUSH(*changes, (struct event_change){next - 1, step > 0 ? 1 : -1});
        }
    }
}

int event_changes_sign(const struct event_changes *changes, int64_t ordinal)
{
    const struct event_change *found = changes->count > 0 ? bsearch(&ordinal, changes->items, changes->count,
                                                                    sizeof *found, memory_order_int64)
                                                          : NULL;
    return found != NULL ? found->sign : 0;
}
