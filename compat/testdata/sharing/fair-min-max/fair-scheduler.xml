<?xml version="1.0"?>
<allocations>
  <queue name="floor"><minResources>46080 mb, 45 vcores</minResources></queue>
  <queue name="ceiling"><weight>5</weight><maxResources>10240 mb, 10 vcores</maxResources></queue>
  <queue name="part"><weight>5</weight><maxResources>15%</maxResources></queue>
  <queue name="plain"/>
</allocations>
