scenario: reorder
description: Events are shuffled within the allowed lateness, across eight window ends. Every one must count.
seed: 24

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness

faults:
  - reorder: {at: 1.5 windows, for: 8 windows}
