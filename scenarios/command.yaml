scenario: command
description: >-
  Shell commands stop the pipeline's processes and let them go on. Copy it, and put kubectl or toxiproxy-cli in their
  place.
not_in_gate: it is an example to copy, and freeze-pipeline does the same
seed: 35

traffic:
  events: 20000
  span: 12 windows
  partitions: 4
  disorder: 0.1 lateness
  stragglers: 2

faults:
  - command:
      at: 5.4 windows
      for: 0.4 windows
      inject: kill -s STOP -- "-${PARITYDRILL_PID:?the drill did not start this pipeline}"
      verify: grep -q '^State:.T' "/proc/$PARITYDRILL_PID/status"
      # A heal must succeed when there is nothing to mend, as when the pipeline has ended.
      heal: kill -s CONT -- "-$PARITYDRILL_PID" || true
