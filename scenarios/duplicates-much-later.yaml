scenario: duplicates-much-later
description: Copies come as late as the contract remembers IDs, and after 101,000 other events.
seed: 58

traffic:
  events: 400
  span: 2 windows
  partitions: 4

faults:
  - edge_duplicates: {kinds: much_later}
