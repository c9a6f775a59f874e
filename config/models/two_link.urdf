<?xml version="1.0"?>
<!-- Two links on direct drives, on the constants of DFKI's double pendulum. They hang at zero. -->
<robot name="two_link">
  <link name="base"/>
  <link name="upper">
    <inertial>
      <origin xyz="0 0 -0.2"/>
      <mass value="0.52"/>
      <inertia ixx="0.003" iyy="0.003" izz="5e-4" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="lower">
    <inertial>
      <origin xyz="0 0 -0.28"/>
      <mass value="0.63"/>
      <inertia ixx="0.004" iyy="0.004" izz="5e-4" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="shoulder" type="continuous">
    <parent link="base"/>
    <child link="upper"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="0.005" friction="0.16"/>
  </joint>
  <joint name="elbow" type="continuous">
    <parent link="upper"/>
    <child link="lower"/>
    <origin xyz="0 0 -0.2"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="0.005" friction="0.12"/>
  </joint>
</robot>
