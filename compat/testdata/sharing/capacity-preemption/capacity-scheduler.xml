<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>a,b,kept</value></property>
  <property><name>yarn.scheduler.capacity.root.a.capacity</name><value>30</value></property>
  <property><name>yarn.scheduler.capacity.root.b.capacity</name><value>60</value></property>
  <property><name>yarn.scheduler.capacity.root.kept.capacity</name><value>10</value></property>
  <property><name>yarn.scheduler.capacity.root.kept.disable_preemption</name><value>true</value></property>
  <property><name>yarn.scheduler.capacity.user-limit-factor</name><value>10</value></property>
</configuration>
