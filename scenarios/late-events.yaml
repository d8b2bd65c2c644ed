scenario: late-events
description: Some events are delayed within the allowed lateness; later, others until their windows have closed.
seed: 23

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness

faults:
  - late_events: {at: 1.5 windows, for: 3 windows, share: 25%, by: 0.8 lateness 1ms}
  - late_events: {at: 6.5 windows, for: 1 windows, share: 2%}
