scenario: aborted-transaction
description: Two transactions write events to the input and are aborted. None of those events may count.
seed: 34

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - aborted_transaction: {at: 3.5 windows}
  - aborted_transaction: {at: 7.5 windows, events: 1, partition: 0}
