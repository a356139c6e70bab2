<?xml version="1.0"?>
<allocations>
  <queueMaxAMShareDefault>0.04</queueMaxAMShareDefault>
  <queue name="a"><weight>3</weight></queue>
  <queue name="b"><weight>2</weight><maxAMShare>0.11</maxAMShare></queue>
</allocations>
