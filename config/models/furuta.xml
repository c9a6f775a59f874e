<!-- A rotary pendulum, on the constants of Quanser's QUBE-Servo 2. The pendulum hangs at zero. -->
<mujoco model="furuta">
  <compiler angle="radian"/>
  <option integrator="implicitfast"><flag contact="disable"/></option>
  <worldbody>
    <body name="rotor">
      <!-- Back-EMF makes 2.1e-4 of the damping. -->
      <joint name="rotor_joint" axis="0 0 1" range="-1.571 1.571" armature="4.6e-6" damping="7e-4" frictionloss="3e-4"/>
      <geom type="cylinder" fromto="0 0 0 0.085 0 0" size="0.003" mass="0.095"/>
      <body name="pendulum" pos="0.085 0 0">
        <joint name="pendulum_joint" axis="1 0 0" damping="3e-5" frictionloss="1e-5"/>
        <geom type="cylinder" fromto="0 0 0 0 0 -0.129" size="0.004" mass="0.024"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <!-- 0.042 N·m/A through 8.4 Ω -->
    <motor joint="rotor_joint" gear="0.005" ctrlrange="-10 10"/>
  </actuator>
</mujoco>
