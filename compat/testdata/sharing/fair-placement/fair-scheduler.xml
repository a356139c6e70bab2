<?xml version="1.0"?>
<allocations>
  <queue name="reports"/>
  <queue name="ops"><weight>2</weight></queue>
  <queue name="analysts" type="parent"><weight>4</weight></queue>
  <queue name="rest"><weight>3</weight></queue>
  <queuePlacementPolicy>
    <rule name="specified" create="false"/>
    <rule name="nestedUserQueue"><rule name="primaryGroup" create="false"/></rule>
    <rule name="secondaryGroupExistingQueue" create="false"/>
    <rule name="default" queue="rest"/>
  </queuePlacementPolicy>
</allocations>
