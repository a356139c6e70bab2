<?xml version="1.0"?>
<allocations>
  <queue name="a"><weight>1</weight></queue>
  <queue name="b"><weight>2.5</weight></queue>
  <queue name="c"><weight>1.5</weight></queue>
  <queue name="spare"><weight>10</weight></queue>
</allocations>
