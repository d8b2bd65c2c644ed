scenario: schema-change
description: Producers move to a compatible new schema; later, a few run ahead to a version that is not accepted.
seed: 27

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - schema_change: {at: 2.5 windows, for: 3 windows, version: newest}
  - schema_change: {at: 7.25 windows, for: 0.5 windows, share: 10%, version: next}
