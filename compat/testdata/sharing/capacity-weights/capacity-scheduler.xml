<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>a,b</value></property>
  <property><name>yarn.scheduler.capacity.root.a.capacity</name><value>1w</value></property>
  <property><name>yarn.scheduler.capacity.root.b.capacity</name><value>3w</value></property>
  <property><name>yarn.scheduler.capacity.root.b.queues</name><value>x,y</value></property>
  <property><name>yarn.scheduler.capacity.root.b.x.capacity</name><value>1w</value></property>
  <property><name>yarn.scheduler.capacity.root.b.y.capacity</name><value>4w</value></property>
  <property><name>yarn.scheduler.capacity.user-limit-factor</name><value>10</value></property>
</configuration>
