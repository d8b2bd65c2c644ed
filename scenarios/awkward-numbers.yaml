scenario: awkward-numbers
description: Numbers are negative, zero, huge, finer than a cent, and on the bounds of filters.
seed: 51

traffic:
  events: 400
  span: 2 windows
  partitions: 4

faults:
  - edge_values: {kinds: numbers}
