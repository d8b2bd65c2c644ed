#include "base/spill.h"

void spill_open(struct spill *spill, struct resources resources)
{
    *spill = (struct spill){{.budget_bytes = resources_share(resources, SHARE_ARRIVAL) / 4}};
}

void spill_close(struct spill *spill)
{
    spool_pool_close(&spill->pool);
}

bool spill_check(const struct spill *spill, struct error *error)
{
    if (spill->has_failed) {
        *error = spill->failure;
    }
    return !spill->has_failed;
}

void spill_end_row(struct spill *spill, struct spool *spool)
{
    if (spill->has_failed || !spool_end_row(spool, &spill->failure)) {
        spill->has_failed = true;
        spool->open.length = 0;
    }
}

bool spill_next_row(struct spill *spill, struct spool_reader *reader)
{
    enum read_result result = spill->has_failed ? READ_FAILED : spool_next_row(reader, &spill->failure);
    if (result != READ_OK) {
        spill->has_failed = result == READ_FAILED;
        spool_reader_close(reader);
    }
    return result == READ_OK;
}

void spill_settle_text(struct spill *spill, struct spool *spool)
{
    if (spool->open.length > 0) {
        char last = spool->open.data[--spool->open.length];
        spill_end_row(spill, spool);
        buffer_add_char(&spool->open, last);
    }
}

bool spill_next_text(struct spill *spill, struct spool_reader *reader, struct span *piece)
{
    if (!spill_next_row(spill, reader)) {
        return false;
    }
    *piece = unpack_raw(&reader->in, (uint64_t)(reader->in.end - reader->in.at));
    return true;
}
