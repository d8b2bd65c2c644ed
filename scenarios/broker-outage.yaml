scenario: broker-outage
description: A broker goes down with events in flight, and comes back. Nothing may be lost or counted twice.
seed: 33

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - broker_outage: {at: 4.5 windows, for: 3 windows}
