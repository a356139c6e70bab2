<?xml version="1.0"?>
<allocations>
  <queue name="a"/>
  <queue name="b">
    <weight>3</weight>
    <fairSharePreemptionTimeout>1</fairSharePreemptionTimeout>
    <fairSharePreemptionThreshold>1</fairSharePreemptionThreshold>
  </queue>
</allocations>
