<?xml version="1.0"?>
<configuration>
  <property><name>hadoop.user.group.static.mapping.overrides</name><value>ann=staff;bob=analysts;cy=analysts;di=staff;ed=staff,ops</value></property>
</configuration>
