# A pendulum that balances by spinning a flywheel, whose driver takes a voltage.
#   nac run --config reaction_wheel
/**:
  ros__parameters:
    task: balance
    joints: [wheel, pole]
    motors: [wheel]
    max_force: 12.0                # V
    wheel: {joint: wheel_joint, free: true}             # only its speed matters
    pole: {joint: pendulum_joint}
    plant:                         # only the simulator reads these
      model: models/reaction_wheel.xml
      counts: [400, 4096]
      lag: 0.008
      dead_band: 0.5
