scenario: random
description: Six faults, with their times and sizes drawn from the seed. Hunt with --seeds.
seed: 29

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - random: {count: 6}
