scenario: other-spellings
description: Numbers, times and the JSON itself are written in the other ways that the contract allows.
seed: 54

traffic:
  events: 400
  span: 2 windows
  partitions: 4

faults:
  - edge_values: {kinds: spellings}
