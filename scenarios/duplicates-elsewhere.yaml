scenario: duplicates-elsewhere
description: Copies come on another partition than their events, as after a change of partitioner.
seed: 57

traffic:
  events: 400
  span: 2 windows
  partitions: 4

faults:
  - edge_duplicates: {kinds: elsewhere}
