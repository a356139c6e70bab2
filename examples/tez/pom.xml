<?xml version="1.0" encoding="UTF-8"?>
<!-- Tez, its examples, and the Hadoop client that it was built with. This builds nothing: docs/tez.md copies the jars. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>bobbin</groupId>
  <artifactId>tez-jars</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <properties>
    <tez.version>0.10.5</tez.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.tez</groupId>
      <artifactId>tez-dag</artifactId>
      <version>${tez.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.tez</groupId>
      <artifactId>tez-examples</artifactId>
      <version>${tez.version}</version>
    </dependency>
  </dependencies>
</project>
