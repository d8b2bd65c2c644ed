#include "watch/sample.h"

#include "wire/record.h"

static const char END_OFFSET[] = "end_offset";

/* A packet is untrusted, and sums over partitions must not overflow. */
#define VALUE_MAX (INT64_C(1) << 46)

static void make_room(struct sample *sample, size_t partition_count)
{
    while (sample->partitions.count < partition_count) {
        LIST_PUSH(sample->partitions,
                  (struct partition_sample){{NOT_OBSERVED, NOT_OBSERVED, NOT_OBSERVED, NOT_OBSERVED},
                                            NOT_OBSERVED});
    }
}

void sample_reset(struct sample *sample, int64_t at_ms, size_t partition_count)
{
    sample->at_ms = at_ms;
    sample->partitions.count = 0;
    make_room(sample, partition_count);
    for (size_t i = 0; i < SIGNAL_COUNT; i++) {
        sample->counts[i] = NOT_OBSERVED;
    }
}

void sample_write(const struct sample *sample, void (*add)(void *context, const struct lag_fact *fact),
                  void *context)
{
    for (size_t i = 0; i < sample->partitions.count; i++) {
        const struct partition_sample *partition = &sample->partitions.items[i];
        struct partition_name name = partition_index_name(&sample->index, i);
        for (size_t lag = 0; lag < LAG_COUNT; lag++) {
            if (partition->lags[lag] >= 0) {
                add(context, &(struct lag_fact){sample->at_ms, signal_names[lag], name.number,
                                                partition->lags[lag], name.input});
            }
        }
        if (partition->end_offset >= 0) {
            add(context, &(struct lag_fact){sample->at_ms, END_OFFSET, name.number, partition->end_offset,
                                            name.input});
        }
    }
    for (size_t signal = LAG_COUNT; signal < SIGNAL_COUNT; signal++) {
        if (sample->counts[signal] >= 0) {
            add(context, &(struct lag_fact){sample->at_ms, signal_names[signal], PARTITION_NONE,
                                            sample->counts[signal]});
        }
    }
}

static bool is_of_partition(const struct lag_fact *fact)
{
    return fact->partition >= 0 && fact->partition <= PARTITION_NUMBER_MAX && fact->input >= 0 &&
           fact->input < INPUTS_MAX;
}

struct partition_index sample_index(const struct facts *facts, size_t input_count)
{
    int32_t counts[INPUTS_MAX] = {0};
    for (size_t i = 0; i < facts->lags.count; i++) {
        const struct lag_fact *fact = &facts->lags.items[i];
        if (is_of_partition(fact) && (size_t)fact->input < input_count) {
            counts[fact->input] = GREATER(counts[fact->input], (int32_t)fact->partition + 1);
        }
    }
    return partition_index_of(counts);
}

static void take_fact(struct sample *sample, const struct lag_fact *fact)
{
    size_t signal = 0;
    while (signal < SIGNAL_COUNT && strcmp(fact->signal, signal_names[signal]) != 0) {
        signal++;
    }
    int64_t value = fact->value < 0 ? NOT_OBSERVED : LESSER(fact->value, VALUE_MAX);
    if (signal >= LAG_COUNT && signal < SIGNAL_COUNT) {
        sample->counts[signal] = value;
    } else if (is_of_partition(fact) &&
               partition_index_has(&sample->index, (uint32_t)fact->input, (int32_t)fact->partition)) {
        size_t at = partition_index_find(&sample->index, (uint32_t)fact->input, (int32_t)fact->partition);
        make_room(sample, at + 1);
        if (signal < LAG_COUNT) {
            sample->partitions.items[at].lags[signal] = value;
        } else if (strcmp(fact->signal, END_OFFSET) == 0) {
            sample->partitions.items[at].end_offset = value;
        }
    }
}

bool sample_read(struct sample *sample, const struct facts *facts, size_t *next)
{
    if (*next >= facts->lags.count) {
        return false;
    }
    int64_t at_ms = facts->lags.items[*next].at_ms;
    sample_reset(sample, LESSER(GREATER(at_ms, 0), TIME_LAST_MS), 0);
    while (*next < facts->lags.count && facts->lags.items[*next].at_ms == at_ms) {
        take_fact(sample, &facts->lags.items[(*next)++]);
    }
    return true;
}
