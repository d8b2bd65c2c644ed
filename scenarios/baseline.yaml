scenario: baseline
description: No faults. Events come a little out of order, and a few come on each side of the allowed lateness.
seed: 11

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2
