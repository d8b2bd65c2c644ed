scenario: malformed-fields
description: Events lack their ID or time, or a field has the wrong type. Some are then sent again, whole.
seed: 55

traffic:
  events: 400
  span: 2 windows
  partitions: 4

faults:
  - edge_values: {kinds: malformed}
