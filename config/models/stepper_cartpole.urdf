<?xml version="1.0"?>
<!-- A cart-pole on a stepper, on the constants of robotics-laboratory's cart-pole. The cart's mass is a guess. -->
<robot name="stepper_cartpole">
  <link name="rail"/>
  <link name="cart">
    <inertial>
      <mass value="0.4"/>
      <inertia ixx="2e-4" iyy="2e-4" izz="2e-4" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="pole">
    <inertial>
      <origin xyz="0 0 -0.15"/>
      <mass value="0.118"/>
      <inertia ixx="8.85e-4" iyy="8.85e-4" izz="1e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="slider_to_cart" type="prismatic">
    <parent link="rail"/>
    <child link="cart"/>
    <axis xyz="1 0 0"/>
    <limit lower="-0.25" upper="0.25" effort="60" velocity="2"/>
    <dynamics damping="1" friction="0.5"/>
  </joint>
  <joint name="cart_to_pendulum" type="continuous">
    <parent link="cart"/>
    <child link="pole"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="1e-4" friction="2e-4"/>
  </joint>
</robot>
