#include "traffic/fault.h"

extern const struct fault_kind fault_pause_partition, fault_duplicate_burst, fault_malformed_event,
    fault_clock_skew, fault_crash_pipeline;

const struct fault_kind *const fault_kinds[] = {
    &fault_pause_partition, &fault_duplicate_burst, &fault_malformed_event,
    &fault_clock_skew,      &fault_crash_pipeline,  NULL,
};
