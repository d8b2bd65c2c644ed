#include "recompute/offsets.h"

#include "wire/record.h"

static struct partition_offsets *find_partition(struct offsets *offsets, size_t partition)
{
    while (offsets->partitions.count <= partition) {
        LIST_PUSH(offsets->partitions, (struct partition_offsets){.committed = INT64_MAX});
    }
    return &offsets->partitions.items[partition];
}

void offsets_set_committed(struct offsets *offsets, const struct input *input, const struct facts *facts)
{
    for (size_t i = 0; i < facts->partitions.count; i++) {
        const struct partition_fact *fact = &facts->partitions.items[i];
        if (fact->input == (int64_t)input->index && fact->committed >= 0 &&
            (uint64_t)fact->partition <= PARTITION_NUMBER_MAX) {
            find_partition(offsets, (size_t)fact->partition)->committed = fact->committed;
        }
    }
}

void offsets_add(struct offsets *offsets, int32_t partition, int64_t offset)
{
    struct partition_offsets *own = find_partition(offsets, (size_t)partition);
    int64_t position = offsets->records++;
    offsets->any_absent |= offset < 0;
    if (own->next > 0 && offset > own->next) {
        if (own->skipped == 0) {
            own->first_skipped = own->next;
            own->before_skip = own->previous;
        }
        own->after_skip = position;
        own->skipped = LESSER(own->skipped, INT64_MAX - offset) + (offset - own->next);
    }
    if (offset >= own->committed && own->uncommitted++ == 0) {
        own->first_uncommitted = position;
    }
    own->previous = position;
    own->next = offset + (offset < INT64_MAX);
}

void offsets_write_notes(const struct offsets *offsets, const struct input *input, struct buffer *notes)
{
    for (size_t i = 0; i < offsets->partitions.count; i++) {
        const struct partition_offsets *partition = &offsets->partitions.items[i];
        if (partition->skipped > 0) {
            buffer_printf(notes,
                          "the dump lacks %lld offsets of partition %s%zu, from %lld on; unless they are "
                          "transaction markers or aborted records, the expected figures lack their events\n",
                          (long long)partition->skipped, input->prefix, i,
                          (long long)partition->first_skipped);
        }
    }
}
