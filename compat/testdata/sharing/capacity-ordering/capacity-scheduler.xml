<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>even,ranked</value></property>
  <property><name>yarn.scheduler.capacity.root.even.capacity</name><value>60</value></property>
  <property><name>yarn.scheduler.capacity.root.even.ordering-policy</name><value>fair</value></property>
  <property><name>yarn.scheduler.capacity.root.ranked.capacity</name><value>40</value></property>
  <property><name>yarn.scheduler.capacity.user-limit-factor</name><value>10</value></property>
  <property><name>yarn.scheduler.capacity.maximum-am-resource-percent</name><value>1</value></property>
</configuration>
