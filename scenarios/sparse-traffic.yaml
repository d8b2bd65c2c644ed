scenario: sparse-traffic
description: A few events a window, in order, so that the clock moves in leaps. Try it on windows in a local zone.
seed: 18

traffic:
  events: 108
  span: 6 windows
  partitions: 1
