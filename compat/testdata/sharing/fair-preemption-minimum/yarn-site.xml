<?xml version="1.0"?>
<configuration>
  <property><name>yarn.resourcemanager.scheduler.class</name><value>org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler</value></property>
  <property><name>yarn.scheduler.fair.preemption</name><value>true</value></property>
  <property><name>yarn.scheduler.fair.waitTimeBeforeKill</name><value>200</value></property>
  <property><name>yarn.scheduler.fair.waitTimeBeforeNextStarvationCheck</name><value>200</value></property>
  <property><name>yarn.resourcemanager.nodemanagers.heartbeat-interval-ms</name><value>50</value></property>
</configuration>
