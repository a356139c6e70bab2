<?xml version="1.0"?>
<allocations>
  <queue name="a"/>
  <queue name="b">
    <minResources>71680 mb, 70 vcores</minResources>
    <minSharePreemptionTimeout>1</minSharePreemptionTimeout>
  </queue>
</allocations>
