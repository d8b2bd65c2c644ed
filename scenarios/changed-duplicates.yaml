scenario: changed-duplicates
description: Copies are serialised or stamped again, corrections come in every order, and distinct events look alike.
seed: 56

traffic:
  events: 400
  span: 2 windows
  partitions: 4

faults:
  - edge_duplicates: {kinds: [copies, corrections]}
