<!-- A pendulum with a flywheel on a 12 V motor at its tip. The constants are those of a typical desktop build. -->
<mujoco model="reaction_wheel">
  <compiler angle="radian"/>
  <option integrator="implicitfast"><flag contact="disable"/></option>
  <worldbody>
    <body name="pendulum">
      <joint name="pendulum_joint" axis="0 1 0" damping="1e-4" frictionloss="3e-4"/>
      <geom type="cylinder" fromto="0 0 0 0 0 0.13" size="0.006" mass="0.06"/>
      <geom name="motor" type="sphere" pos="0 0 0.13" size="0.02" mass="0.12"/>
      <body name="wheel" pos="0 0 0.13">
        <!-- The damping is back-EMF, which holds the wheel below 400 rad/s. -->
        <joint name="wheel_joint" axis="0 1 0" damping="3e-4" frictionloss="2e-3"/>
        <inertial pos="0 0 0" mass="0.09" diaginertia="1.6e-4 3e-4 1.6e-4"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <!-- 0.03 N·m/A through 3 Ω -->
    <motor joint="wheel_joint" gear="0.01" ctrlrange="-12 12"/>
  </actuator>
</mujoco>
