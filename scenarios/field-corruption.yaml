scenario: field-corruption
description: For half a window, amounts are a hundred times too large. Only the contract's asserts can notice.
not_in_gate: it tests the contract's asserts, which should fail it even on a sound pipeline
seed: 28

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - field_corruption: {at: 4.75 windows, for: 0.5 windows, times: 100}
