/* Every kind of fault. Add a new row at the end: the order decides what `random` draws from a seed. */
#include "traffic/fault.h"

#define FAULT_KINDS(ROW)                                                                                     \
    ROW(fault_pause_partition)                                                                               \
    ROW(fault_duplicate_burst)                                                                               \
    ROW(fault_malformed_event)                                                                               \
    ROW(fault_clock_skew)                                                                                    \
    ROW(fault_crash_pipeline)                                                                                \
    ROW(fault_freeze_pipeline)                                                                               \
    ROW(fault_rebalance)                                                                                     \
    ROW(fault_broker_outage)                                                                                 \
    ROW(fault_aborted_transaction)                                                                           \
    ROW(fault_command)                                                                                       \
    ROW(fault_traffic_spike)                                                                                 \
    ROW(fault_hot_key)                                                                                       \
    ROW(fault_late_events)                                                                                   \
    ROW(fault_reorder)                                                                                       \
    ROW(fault_boundary_events)                                                                               \
    ROW(fault_correction_burst)                                                                              \
    ROW(fault_schema_change)                                                                                 \
    ROW(fault_field_corruption)                                                                              \
    ROW(fault_random)                                                                                        \
    ROW(fault_edge_values)                                                                                   \
    ROW(fault_edge_duplicates)                                                                               \
    ROW(fault_edge_times)

#define DECLARE(kind) extern const struct fault_kind kind;
FAULT_KINDS(DECLARE)

#define POINT_TO(kind) &(kind),
const struct fault_kind *const fault_kinds[] = {FAULT_KINDS(POINT_TO) NULL};
