scenario: rebalance
description: Partitions are taken from the pipeline with events in flight, and given back. It must neither lose nor repeat any.
seed: 32

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - rebalance: {at: 5.4 windows, for: 0.4 windows}
