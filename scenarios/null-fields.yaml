scenario: null-fields
description: Each field in turn is null or absent, in some events and in whole cells.
seed: 53

traffic:
  events: 400
  span: 2 windows
  partitions: 4

faults:
  - edge_values: {kinds: nulls}
