/* Every cause. The more specific come first, and win where one set of events fits two. */
#ifndef EXPLAIN_CAUSES_REGISTRY_H
#define EXPLAIN_CAUSES_REGISTRY_H

/* clang-format off */
#define FOR_EACH_CAUSE(ROW) \
    ROW(cause_stalled_partition) \
    ROW(cause_time_unit_mismatch) \
    ROW(cause_zone_mismatch) \
    ROW(cause_boundary_mismatch) \
    ROW(cause_wrong_clock) \
    ROW(cause_window_end_mismatch) \
    ROW(cause_float_rounding) \
    ROW(cause_integer_overflow) \
    ROW(cause_null_as_zero) \
    ROW(cause_value_altered) \
    ROW(cause_approximate) \
    ROW(cause_wrong_group) \
    ROW(cause_wrong_window) \
    ROW(cause_window_reopened) \
    ROW(cause_split_row) \
    ROW(cause_repeated_row) \
    ROW(cause_false_zero) \
    ROW(cause_null_group_dropped) \
    ROW(cause_late_dropped) \
    ROW(cause_window_missing) \
    ROW(cause_delete_ignored) \
    ROW(cause_stale_correction) \
    ROW(cause_duplicate_counted) \
    ROW(cause_malformed_counted) \
    ROW(cause_aborted_counted) \
    ROW(cause_filter_mismatch) \
    ROW(cause_fan_out) \
    ROW(cause_events_lost) \
    ROW(cause_events_reprocessed) \
    ROW(cause_events_missing) \
    ROW(cause_unexplained) \
    ROW(cause_row_missing) \
    ROW(cause_row_unexpected) \
    ROW(cause_assert_failed) \
    ROW(cause_dead_letter_missing) \
    ROW(cause_mixed_versions) \
    ROW(cause_not_examined) \
    ROW(cause_pipeline_died) \
    ROW(cause_unreadable_row)
/* clang-format on */

#endif
