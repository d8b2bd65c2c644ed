scenario: lagging-partition
description: One partition is silent from the start. Later another falls eight windows behind, and the pipeline is restarted meanwhile.
seed: 65

traffic:
  events: 2400
  span: 12 windows
  partitions: 4

faults:
  - pause_partition: {for: 1.25 windows 1.2 lateness, partition: 2}
  - pause_partition: {at: 2.5 windows, for: 8 windows, partition: 1}
  - crash_pipeline: {at: 6.5 windows, how: stop, events: 0}
