scenario: restart-with-awkward-values
description: The pipeline is restarted while its open windows hold odd groups, nulls, long fractions and huge sums.
seed: 63

traffic:
  events: 400
  span: 2 windows
  partitions: 4

faults:
  - edge_values: {kinds: restart}
