<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>a,b</value></property>
  <property><name>yarn.scheduler.capacity.root.a.capacity</name><value>50</value></property>
  <property><name>yarn.scheduler.capacity.root.a.maximum-capacity</name><value>50</value></property>
  <property><name>yarn.scheduler.capacity.root.a.maximum-am-resource-percent</name><value>0.075</value></property>
  <property><name>yarn.scheduler.capacity.root.b.capacity</name><value>50</value></property>
  <property><name>yarn.scheduler.capacity.root.b.maximum-capacity</name><value>50</value></property>
  <property><name>yarn.scheduler.capacity.root.b.maximum-am-resource-percent</name><value>0.04</value></property>
</configuration>
