<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>reports,analysis,people</value></property>
  <property><name>yarn.scheduler.capacity.root.reports.capacity</name><value>10</value></property>
  <property><name>yarn.scheduler.capacity.root.analysis.capacity</name><value>30</value></property>
  <property><name>yarn.scheduler.capacity.root.people.capacity</name><value>60</value></property>
  <property><name>yarn.scheduler.capacity.root.people.auto-create-child-queue.enabled</name><value>true</value></property>
  <property><name>yarn.scheduler.capacity.root.people.leaf-queue-template.capacity</name><value>25</value></property>
  <property><name>yarn.scheduler.capacity.root.people.leaf-queue-template.maximum-capacity</name><value>25</value></property>
  <property><name>yarn.scheduler.capacity.root.people.leaf-queue-template.user-limit-factor</name><value>10</value></property>
  <property><name>yarn.scheduler.capacity.queue-mappings</name><value>u:ann:reports,g:analysts:analysis,u:%user:people.%user</value></property>
  <property><name>yarn.scheduler.capacity.user-limit-factor</name><value>10</value></property>
</configuration>
