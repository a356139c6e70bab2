<?xml version="1.0"?>
<!-- A quarter of the cluster is kept for small jobs: batch may not borrow it. -->
<configuration>
  <property>
    <name>yarn.scheduler.capacity.root.queues</name>
    <value>batch,adhoc</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.batch.capacity</name>
    <value>75</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.batch.maximum-capacity</name>
    <value>75</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.adhoc.capacity</name>
    <value>25</value>
  </property>
</configuration>
