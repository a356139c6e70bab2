groups:
  - name: bobbin
    rules:
      - alert: BobbinNoActiveManager
        expr: absent(bobbin_manager_active == 1)
        for: 1m
        labels: {severity: page}
        annotations:
          summary: No manager is active, or none can be scraped. Containers run on, but nothing new starts.

      - alert: BobbinManagerOutOfGroup
        expr: bobbin_raft_peer_up == 0 or bobbin_raft_peer_behind_entries > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The manager {{ $labels.peer }} is away or far behind. See `bobbin store members`.

      - alert: BobbinFrequentElections
        expr: changes(bobbin_raft_term[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: The managers keep electing a leader. Check their network and disks.

      - alert: BobbinSlowStore
        expr: histogram_quantile(0.99, rate(bobbin_raft_commit_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Writes to the store take over a second, which slows every submission.

      - alert: BobbinNodesOut
        expr: sum(bobbin_nodes{state=~"lost|unhealthy"}) / sum(bobbin_nodes{state=~"lost|unhealthy|running"}) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the nodes are lost or unhealthy. See `bobbin node -list -all`.

      - alert: BobbinDeadlock
        expr: bobbin_waiting_applications{reason="deadlock"} > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: In {{ $labels.queue }} only masters run, and they wait for each other's room. See `bobbin why APP`.

      - alert: BobbinLongWait
        expr: bobbin_longest_master_wait_seconds > 1800
        labels: {severity: warning}
        annotations:
          summary: An application in {{ $labels.queue }} has waited half an hour to start ({{ $labels.reason }}).

      - alert: BobbinQueueBelowGuarantee
        expr: >
          bobbin_queue_pending{resource="memory_bytes"} > 0
          and bobbin_queue_used < bobbin_queue_guarantee / 2
          and on (queue) bobbin_queue_leaf == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} asks for more, and has under half of its guarantee. Is preemption off?"

      - alert: BobbinMemoryKills
        expr: increase(bobbin_node_containers_ended_total{outcome="out_of_memory"}[15m]) > 10
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} keeps killing containers that outgrow their memory."

      - alert: BobbinLogsOverBudget
        expr: bobbin_node_log_bytes > bobbin_node_log_budget_bytes
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot bring its containers' logs within their budget."
