scenario: boundary-events
description: Events fall exactly on each window's boundary, and at the last instant before it.
seed: 25

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - boundary_events: {events: 4}
