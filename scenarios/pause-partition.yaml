scenario: pause-partition
description: One partition is silent past the idle timeout while a window closes, then sends its backlog.
seed: 12

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - pause_partition: {at: 1.75 windows, for: 1.5 windows 1.2 lateness, partition: 1, hold: past_idle}
