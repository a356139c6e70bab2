<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>a,b,spare</value></property>
  <property><name>yarn.scheduler.capacity.root.a.capacity</name><value>10</value></property>
  <property><name>yarn.scheduler.capacity.root.a.user-limit-factor</name><value>2.5</value></property>
  <property><name>yarn.scheduler.capacity.root.a.maximum-am-resource-percent</name><value>1</value></property>
  <property><name>yarn.scheduler.capacity.root.b.capacity</name><value>30</value></property>
  <property><name>yarn.scheduler.capacity.root.spare.capacity</name><value>60</value></property>
</configuration>
