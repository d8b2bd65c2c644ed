scenario: fault-recovery
description: A pause, a burst of copies, bad records and a slow clock, in one run.
seed: 47

traffic:
  events: 100000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - pause_partition: {at: 2 windows, for: 1.5 windows, partition: 1, hold: past_idle}
  - duplicate_burst: {at: 4.5 windows, events: 500, copies: 2}
  - malformed_event: {at: 6 windows, events: 8}
  - clock_skew: {at: 8 windows, for: 0.3 windows, partition: 0, share: 30%, by: -0.75 windows}
