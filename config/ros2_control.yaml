# A cart-pole behind ros2_control: a joint_state_broadcaster, and a forward_command_controller named
# effort_controller that drives the cart's effort alone. Copy this file, and correct it until
#   nac check --config rig.yaml --push
# finds nothing to fix. docs/describing.md explains each line.
/**:
  ros__parameters:
    sim: false
    task: cartpole
    control_rate: 25.0                  # Hz; states should come at twice this or more
    max_force: 10.0                     # N; required. Start near the weight of the cart and the pole
    state_topic: /joint_states
    command_topic: /effort_controller/commands
    reset_service: ""                   # a person holds the pole up; or name a std_srvs/Trigger
    cart:
      joint: cart_joint
      sign: 1.0
      offset: 0.0                       # m; the reading at the middle of the rail
      limit: 0.4                        # m; required. Leave room to coast to a stop beyond it
    pole:
      joint: pole_joint
      sign: 1.0                         # positive must lean toward the cart's +x
      offset: 3.141593                  # rad; the reading when upright, here for an encoder zeroed hanging
      limit: 0.5                        # rad
