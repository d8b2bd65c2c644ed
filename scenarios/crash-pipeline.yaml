scenario: crash-pipeline
description: The pipeline is killed with events in flight, and later stopped. It must neither lose nor repeat any.
seed: 16

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - crash_pipeline: {at: 2.5 windows, how: kill}
  - crash_pipeline: {at: 6.5 windows, how: stop}
