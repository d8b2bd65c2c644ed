scenario: staging
description: >-
  In real time, for a pipeline that is already running: a silent partition, then copies. It lasts ten windows, so see
  --dry-run first.
seed: 41

traffic:
  events: 6000
  span: 10 windows 3 lateness
  start: now
  speed: 1x
  partitions: 4
  disorder: 0.1 lateness
  closing: false

faults:
  - pause_partition: {at: 2.5 windows 1 lateness, for: 1.5 windows 1 lateness, partition: 1}
  - duplicate_burst: {at: 6.5 windows 2 lateness, events: 50}

abort_when:
  consumer_backlog: {above: 100000}
  producer_to_broker: {above: 10s}

# For a first look with no --pipeline: the built-in one, with windows so short that the drill takes 23 seconds.
pipeline:
  engine: reference
  contract:
    contract: orders
    owner: {team: orders-data, contact: "#orders-oncall"}
    events:
      id: order_id
      time: {field: placed_at, format: epoch_ms}
      key: shop
      fields:
        shop: {type: string, distinct: 8}
        amount: {type: decimal, min: 1.00, max: 500.00}
      dedup: {by: [order_id]}
    metrics:
      - name: sales
        window: {size: 2s}
        group_by: [shop]
        measures: {orders: count, revenue: {sum: amount}}
        lateness: {allowed: 1s, policy: restate}
        sla: {freshness: 30s, correctness: 0.01%, availability: 99%, restatement: 30s, recovery: 30s}
    alerts:
      - name: source-silent
        when: {watermark: {above: 2s, for: 500ms}}
        owner: checkout
        diagnose: ["See whether the partition has a backlog; if it has none, its producer has stopped."]
        action: Mark the dashboard as stale. Restarting the job will not help.
      - name: backlog-rising
        when: {consumer_backlog: {above: 2000, for: 5s}}
        diagnose: [See whether the group's offsets still move.]
        action: Restart the job from its last checkpoint.
