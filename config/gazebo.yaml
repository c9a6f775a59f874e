# The cart-pole of gz_ros2_control_demos (pendulum_example_effort.launch.py): a 10 kg cart and a 1 kg, 1 m pole.
# The names and angles follow its URDF. It has been run on a MuJoCo model of that URDF, not in Gazebo.
# See that effort_controller is active: some versions of that launch file spawn it under another name.
/**:
  ros__parameters:
    sim: false                          # leaves out our own simulator
    use_sim_time: true
    task: cartpole
    control_rate: 25.0
    max_force: 100.0
    state_topic: /joint_states
    command_topic: /effort_controller/commands
    # The demo has no such service, and its pole starts level. Provide a std_srvs/Trigger that puts
    # slider_to_cart at 0 and cart_to_pendulum at π, both at rest.
    reset_service: /reset
    cart: {joint: slider_to_cart, sign: 1.0, offset: 0.0, limit: 2.0}
    pole: {joint: cart_to_pendulum, sign: 1.0, offset: 3.141593, limit: 0.5}
