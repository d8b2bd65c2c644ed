scenario: freeze-pipeline
description: The pipeline stands still while a window closes, and must then catch up without dropping an event.
seed: 31

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - freeze_pipeline: {at: 5.5 windows, for: 0.6 windows 1.2 lateness, hold: past_idle}
