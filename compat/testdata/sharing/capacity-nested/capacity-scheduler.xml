<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>prod,dev</value></property>
  <property><name>yarn.scheduler.capacity.root.prod.capacity</name><value>60</value></property>
  <property><name>yarn.scheduler.capacity.root.prod.queues</name><value>etl,web</value></property>
  <property><name>yarn.scheduler.capacity.root.prod.etl.capacity</name><value>75</value></property>
  <property><name>yarn.scheduler.capacity.root.prod.web.capacity</name><value>25</value></property>
  <property><name>yarn.scheduler.capacity.root.dev.capacity</name><value>40</value></property>
  <property><name>yarn.scheduler.capacity.root.dev.queues</name><value>tests,spare</value></property>
  <property><name>yarn.scheduler.capacity.root.dev.tests.capacity</name><value>30</value></property>
  <property><name>yarn.scheduler.capacity.root.dev.spare.capacity</name><value>70</value></property>
  <property><name>yarn.scheduler.capacity.user-limit-factor</name><value>10</value></property>
</configuration>
