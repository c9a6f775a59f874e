# The stand-in's "workshop" build, reset by hand: python test/standin/driver.py workshop --person
/**:
  ros__parameters:
    task: cartpole
    control_rate: 25.0
    max_force: 15.0
    state_topic: /joint_states
    command_topic: /effort_controller/commands
    reset_service: ""
    cart: {joint: carriage, sign: 1.0, offset: -0.6, limit: 0.8}
    pole: {joint: arm, sign: -1.0, offset: 0.7, limit: 0.5}
