#include "traffic/placement.h"

#include "kafka/partitioner.h"

bool placement_place(const struct key_placement *placement, struct record *record, struct error *error)
{
    const struct step_sink *sink = &placement->sink;
    struct record sent = {.key = record->key, .headers = record->headers, .input = record->input};
    if (record->key.data == NULL) {
        return true;
    }
    if (sink->serialize != NULL && !sink->serialize(sink->context, &sent, error)) {
        return false;
    }
    record->partition = partitioner_place(placement->partitioner, sent.key, placement->partition_count);
    return true;
}
