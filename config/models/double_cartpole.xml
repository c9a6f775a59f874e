<!-- Two links on the cart and motor of hshose's Adaptive-AMPC-Cartpole, whose pole they divide between them. -->
<mujoco model="double_cartpole">
  <compiler angle="radian"/>
  <option integrator="implicitfast"><flag contact="disable"/></option>
  <worldbody>
    <body name="cart">
      <!-- The damping is back-EMF. -->
      <joint name="slider_to_cart" type="slide" axis="1 0 0" range="-0.45 0.45" damping="4" frictionloss="0.15"/>
      <geom type="box" size="0.04 0.03 0.02" mass="0.51"/>
      <body name="lower">
        <joint name="cart_to_lower" axis="0 1 0" damping="5e-4" frictionloss="2e-4"/>
        <geom type="cylinder" fromto="0 0 0 0 0 0.25" size="0.005" mass="0.09"/>
        <geom name="encoder" type="sphere" pos="0 0 0.25" size="0.015" mass="0.05"/>
        <body name="upper" pos="0 0 0.25">
          <joint name="lower_to_upper" axis="0 1 0" damping="2e-4" frictionloss="1e-4"/>
          <geom type="cylinder" fromto="0 0 0 0 0 0.39" size="0.005" mass="0.14"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="slider_to_cart" gear="1.3" ctrlrange="-9 9"/>
  </actuator>
</mujoco>
