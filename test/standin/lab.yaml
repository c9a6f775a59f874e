# The stand-in's "lab" build: python test/standin/driver.py lab
/**:
  ros__parameters:
    task: cartpole
    control_rate: 25.0
    max_force: 10.0
    state_topic: /joint_states
    command_topic: /effort_controller/commands
    reset_service: /reset
    cart: {joint: rail_joint, sign: -1.0, offset: 0.35, limit: 1.0}
    pole: {joint: pivot_joint, sign: -1.0, offset: 3.141593, limit: 0.5}
