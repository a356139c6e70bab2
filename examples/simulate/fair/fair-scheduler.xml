<?xml version="1.0"?>
<!-- Two queues of equal weight. Either may have the whole cluster while the other is idle. -->
<allocations>
  <queue name="batch"/>
  <queue name="adhoc"/>
</allocations>
