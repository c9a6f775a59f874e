<!-- One joint on a direct drive, on the constants of DFKI's simple pendulum. It hangs at zero. -->
<mujoco model="torque_pendulum">
  <compiler angle="radian"/>
  <option integrator="implicitfast"><flag contact="disable"/></option>
  <worldbody>
    <body name="pendulum">
      <joint name="pendulum_joint" axis="0 1 0" armature="0.002" damping="0.05" frictionloss="0.12"/>
      <geom type="sphere" pos="0 0 -0.5" size="0.03" mass="0.68"/>
    </body>
  </worldbody>
  <actuator>
    <motor joint="pendulum_joint"/>
  </actuator>
</mujoco>
