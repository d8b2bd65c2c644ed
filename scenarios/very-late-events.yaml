scenario: very-late-events
description: Events come a day, a week and five weeks late, for a window that is long finished.
seed: 64

traffic:
  events: 400
  span: 2 windows
  partitions: 4

faults:
  - edge_times: {kinds: much_later}
