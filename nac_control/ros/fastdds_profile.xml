<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="nac_control" is_default_profile="true">
    <rtps>
      <!-- Receive by UDP alone, never by shared memory. -->
      <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
      <!-- With the default of five, nodes that start together often wait 3 s to find each other. -->
      <builtin>
        <discovery_config><initialAnnouncements><count>30</count></initialAnnouncements></discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
