<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="nac_control" is_default_profile="true">
    <rtps>
      <!-- Receive by UDP alone, never by shared memory. -->
      <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
      <builtin>
        <discovery_config>
          <!-- With the default of five, nodes that start together often wait 3 s to find each other. -->
          <initialAnnouncements><count>30</count></initialAnnouncements>
          <!-- A newcomer such as `nac stop` often hears nothing before the next one, by default 3 s later. -->
          <leaseAnnouncement><sec>0</sec><nanosec>200000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
