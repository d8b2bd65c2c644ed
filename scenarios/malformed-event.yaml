scenario: malformed-event
description: Every kind of bad record, first across the partitions and then in a row on one.
seed: 14

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - malformed_event: {at: 2.5 windows, events: 8}
  - malformed_event: {at: 7.5 windows, events: 8, partition: 0}
