<!-- A two-wheeled balancer of about the size of an Upkie, free on the floor. Its origin is at the axle. -->
<mujoco model="balancer">
  <compiler angle="radian"/>
  <option integrator="implicitfast"/>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1"/>
    <body name="trunk" pos="0 0 0.06">
      <freejoint/>
      <geom type="box" pos="0 0 0.25" size="0.06 0.1 0.17" mass="4.8"/>
      <body name="left" pos="0 0.15 0">
        <joint name="left_wheel" axis="0 1 0" armature="5e-4" damping="0.002" frictionloss="0.02"/>
        <geom type="sphere" size="0.06" mass="0.25"/>
      </body>
      <body name="right" pos="0 -0.15 0">
        <joint name="right_wheel" axis="0 1 0" armature="5e-4" damping="0.002" frictionloss="0.02"/>
        <geom type="sphere" size="0.06" mass="0.25"/>
      </body>
    </body>
  </worldbody>
  <!-- The base controller keeps the wheels in step, and runs a velocity loop on their ground speed. -->
  <equality>
    <joint joint1="left_wheel" joint2="right_wheel"/>
  </equality>
  <tendon>
    <fixed name="travel">
      <joint joint="left_wheel" coef="0.03"/>
      <joint joint="right_wheel" coef="0.03"/>
    </fixed>
  </tendon>
  <actuator>
    <!-- At most 1.7 N·m a wheel -->
    <velocity name="base" tendon="travel" kv="300" forcerange="-57 57"/>
  </actuator>
</mujoco>
