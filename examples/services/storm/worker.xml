<?xml version="1.0" encoding="UTF-8"?>
<!-- A worker logs beside its supervisor, where `bobbin logs` finds it. -->
<Configuration>
  <Appenders>
    <File name="out" fileName="${LOG_DIR}/worker.log"><PatternLayout pattern="%d %p %c{1}: %m%n"/></File>
  </Appenders>
  <Loggers>
    <Root level="info"><AppenderRef ref="out"/></Root>
  </Loggers>
</Configuration>
