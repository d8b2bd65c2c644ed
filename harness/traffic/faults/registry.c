#include "traffic/faults/random.h"

extern const struct fault_kind fault_pause_partition, fault_duplicate_burst, fault_malformed_event,
    fault_clock_skew, fault_crash_pipeline, fault_freeze_pipeline, fault_rebalance, fault_broker_outage,
    fault_aborted_transaction, fault_command, fault_traffic_spike, fault_hot_key, fault_late_events,
    fault_reorder, fault_boundary_events, fault_correction_burst, fault_schema_change, fault_field_corruption;

const struct fault_kind *const fault_kinds[] = {
    &fault_pause_partition,     &fault_duplicate_burst,  &fault_malformed_event, &fault_clock_skew,
    &fault_crash_pipeline,      &fault_freeze_pipeline,  &fault_rebalance,       &fault_broker_outage,
    &fault_aborted_transaction, &fault_command,          &fault_traffic_spike,   &fault_hot_key,
    &fault_late_events,         &fault_reorder,          &fault_boundary_events, &fault_correction_burst,
    &fault_schema_change,       &fault_field_corruption, &fault_random,          NULL,
};
