scenario: awkward-text
description: Groups and IDs differ by case, hold separators or are not ASCII, and values nearly pass filters.
seed: 52

traffic:
  events: 400
  span: 2 windows
  partitions: 4

faults:
  - edge_values: {kinds: text}
