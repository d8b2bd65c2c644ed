#include "reference/idleness.h"

#include "base/memory.h"

enum {
    GAPS_PER_TIMEOUT = 3
};

struct partition_silence {
    int64_t since_ms; /* on the busy clock */
    bool at_end;
};

void idleness_init(struct idleness *idleness, int32_t partition_count, int64_t timeout_ms)
{
    *idleness = (struct idleness){timeout_ms, -1, 0,
                                  memory_new((size_t)partition_count, sizeof *idleness->partitions)};
}

void idleness_free(struct idleness *idleness)
{
    free(idleness->partitions);
}

void idleness_hear(struct idleness *idleness, int32_t partition, int64_t now_ms)
{
    if (idleness->heard_ms >= 0) {
        idleness->busy_ms += LESSER(now_ms - idleness->heard_ms, idleness->timeout_ms / GAPS_PER_TIMEOUT + 1);
    }
    idleness->heard_ms = now_ms;
    idleness->partitions[partition] = (struct partition_silence){idleness->busy_ms};
}

void idleness_reach_end(struct idleness *idleness, int32_t partition)
{
    idleness->partitions[partition].at_end = true;
}

void idleness_forget_end(struct idleness *idleness, int32_t partition)
{
    idleness->partitions[partition].at_end = false;
}

bool idleness_has_timed_out(const struct idleness *idleness, int32_t partition)
{
    const struct partition_silence *silence = &idleness->partitions[partition];
    return idleness->timeout_ms > 0 && silence->at_end &&
           idleness->busy_ms - silence->since_ms >= idleness->timeout_ms;
}
