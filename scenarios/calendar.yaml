scenario: calendar
description: Events cross a leap day, the ends of months, both changes of the contract's clocks, noon and New Year.
seed: 62

traffic:
  events: 200
  start: 2024-01-01T00:00:00Z
  span: 1 windows
  partitions: 4

faults:
  - edge_times: {kinds: calendar}
