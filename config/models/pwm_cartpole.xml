<!-- A short cart-pole on a geared DC motor, on the constants of SensorsINI's physical-cartpole. -->
<mujoco model="pwm_cartpole">
  <compiler angle="radian"/>
  <option integrator="implicitfast"><flag contact="disable"/></option>
  <worldbody>
    <body name="cart">
      <joint name="slider_to_cart" type="slide" axis="1 0 0" range="-0.198 0.198" damping="3.2" frictionloss="0.03"/>
      <geom type="box" size="0.025 0.02 0.015" mass="0.23"/>
      <body name="pole">
        <joint name="cart_to_pendulum" axis="0 1 0" damping="2.4e-4" frictionloss="1e-4"/>
        <geom type="cylinder" fromto="0 0 0 0 0 0.395" size="0.003" mass="0.087"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="slider_to_cart" gear="1.77" ctrlrange="-1 1"/>
  </actuator>
</mujoco>
