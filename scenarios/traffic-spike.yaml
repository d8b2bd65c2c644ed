scenario: traffic-spike
description: Ten times the usual rate for a window and a half. The contract's backpressure says what may be lost.
seed: 21

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - traffic_spike: {at: 5.25 windows, for: 1.5 windows, times: 10}
