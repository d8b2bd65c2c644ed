scenario: restart-as-window-closes
description: The pipeline is killed as soon as it has committed the events that close a window. Late events follow.
seed: 60

traffic:
  events: 400
  span: 2 windows
  partitions: 4

faults:
  - edge_times: {kinds: restart}
