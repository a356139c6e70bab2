<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>a,b</value></property>
  <property><name>yarn.scheduler.capacity.root.a.capacity</name><value>60</value></property>
  <property><name>yarn.scheduler.capacity.root.a.maximum-capacity</name><value>60</value></property>
  <property><name>yarn.scheduler.capacity.root.a.minimum-user-limit-percent</name><value>25</value></property>
  <property><name>yarn.scheduler.capacity.root.b.capacity</name><value>40</value></property>
  <property><name>yarn.scheduler.capacity.root.b.maximum-capacity</name><value>40</value></property>
  <property><name>yarn.scheduler.capacity.root.b.minimum-user-limit-percent</name><value>50</value></property>
  <property><name>yarn.scheduler.capacity.maximum-am-resource-percent</name><value>1</value></property>
</configuration>
