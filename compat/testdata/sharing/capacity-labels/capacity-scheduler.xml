<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>a,b</value></property>
  <property><name>yarn.scheduler.capacity.root.accessible-node-labels.gpu.capacity</name><value>100</value></property>
  <property><name>yarn.scheduler.capacity.root.a.capacity</name><value>80</value></property>
  <property><name>yarn.scheduler.capacity.root.a.accessible-node-labels</name><value>gpu</value></property>
  <property><name>yarn.scheduler.capacity.root.a.accessible-node-labels.gpu.capacity</name><value>30</value></property>
  <property><name>yarn.scheduler.capacity.root.b.capacity</name><value>20</value></property>
  <property><name>yarn.scheduler.capacity.root.b.accessible-node-labels</name><value>gpu</value></property>
  <property><name>yarn.scheduler.capacity.root.b.accessible-node-labels.gpu.capacity</name><value>70</value></property>
  <property><name>yarn.scheduler.capacity.user-limit-factor</name><value>10</value></property>
  <property><name>yarn.scheduler.capacity.maximum-am-resource-percent</name><value>1</value></property>
</configuration>
