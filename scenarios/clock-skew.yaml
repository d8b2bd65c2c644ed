scenario: clock-skew
description: Some senders' clocks fall behind; later, one partition's clock runs ahead.
seed: 15

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - clock_skew: {at: 2.25 windows, for: 0.5 windows, share: 10%, by: -1 windows}
  - clock_skew: {at: 6.25 windows, for: 0.25 windows, partition: 0, share: 50%, by: 0.75 windows}
