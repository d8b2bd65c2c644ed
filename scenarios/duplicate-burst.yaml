scenario: duplicate-burst
description: A producer retries twice, once within a window and once across a window's end.
seed: 13

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - duplicate_burst: {at: 2.5 windows, events: 200, copies: 2}
  - duplicate_burst: {at: 7.02 windows, events: 100, copies: 1}
