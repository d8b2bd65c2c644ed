scenario: late-after-restart
description: The first events after a clean restart are for a window that closed long ago. Its figures must survive.
seed: 17

traffic:
  events: 6000
  span: 6 windows
  partitions: 4

faults:
  - crash_pipeline: {at: 4.5 windows, how: stop, events: 0}
  - clock_skew: {at: 4.5 windows, for: 0.01 windows, by: -3 windows}
