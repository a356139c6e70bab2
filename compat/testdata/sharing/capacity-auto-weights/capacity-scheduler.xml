<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>batch,teams</value></property>
  <property><name>yarn.scheduler.capacity.root.batch.capacity</name><value>2w</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.capacity</name><value>3w</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.auto-queue-creation-v2.enabled</name><value>true</value></property>
  <property><name>yarn.scheduler.capacity.mapping-rule-format</name><value>json</value></property>
  <property><name>yarn.scheduler.capacity.mapping-rule-json</name><value>{"rules": [{"type": "user", "matches": "ann", "policy": "custom", "customPlacement": "root.batch"}, {"type": "user", "matches": "*", "policy": "primaryGroupUser", "parentQueue": "root.teams", "create": true}]}</value></property>
  <property><name>yarn.scheduler.capacity.user-limit-factor</name><value>10</value></property>
</configuration>
