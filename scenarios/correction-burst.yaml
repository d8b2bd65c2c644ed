scenario: correction-burst
description: Recent events are corrected; later, so are events whose window has closed.
seed: 26

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - correction_burst: {at: 2.5 windows, events: 100}
  - correction_burst: {at: 7.5 windows, events: 40, age: 1 windows 1.2 lateness}
