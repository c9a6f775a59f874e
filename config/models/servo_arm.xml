<!-- Two geared hobby servos in a vertical plane, level at zero, where gravity makes them sag. -->
<mujoco model="servo_arm">
  <compiler angle="radian"/>
  <option integrator="implicitfast"><flag contact="disable"/></option>
  <default>
    <joint axis="0 -1 0" range="-1.57 1.57" armature="0.005" damping="0.25" frictionloss="0.03"/>
    <position kp="6" forcerange="-1.5 1.5"/>
  </default>
  <worldbody>
    <body name="upper">
      <joint name="shoulder"/>
      <geom type="cylinder" fromto="0 0 0 0.13 0 0" size="0.015" mass="0.12"/>
      <body name="lower" pos="0.13 0 0">
        <joint name="elbow"/>
        <geom type="cylinder" fromto="0 0 0 0.15 0 0" size="0.015" mass="0.15"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="shoulder"/>
    <position joint="elbow"/>
  </actuator>
</mujoco>
