<?xml version="1.0"?>
<allocations>
  <queue name="a"><maxRunningApps>2</maxRunningApps></queue>
  <queue name="b"/>
  <user name="bob"><maxRunningApps>1</maxRunningApps></user>
</allocations>
