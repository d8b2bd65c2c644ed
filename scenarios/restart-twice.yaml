scenario: restart-twice
description: The pipeline is restarted twice in a row within one window, and later between events and their copies.
seed: 59

traffic:
  events: 400
  span: 2 windows
  partitions: 4

faults:
  - crash_pipeline: {at: 1.4 windows, how: kill, events: 0}
  - crash_pipeline: {at: 1.5 windows, how: stop, events: 0}
  - crash_pipeline: {at: 1.5 windows, how: kill, events: 0}
  - edge_duplicates: {kinds: restart}
