<?xml version="1.0"?>
<allocations>
  <queue name="prod">
    <weight>3</weight>
    <queue name="etl"><weight>4</weight></queue>
    <queue name="web"/>
  </queue>
  <queue name="dev">
    <weight>2</weight>
    <queue name="tests"><schedulingPolicy>fifo</schedulingPolicy></queue>
    <queue name="spare"/>
  </queue>
</allocations>
