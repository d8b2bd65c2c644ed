scenario: last-moment-events
description: Late events come at the last moment that the allowed lateness, or the horizon, lets them count.
seed: 61

traffic:
  events: 400
  span: 2 windows
  partitions: 4

faults:
  - edge_times: {kinds: lateness}
