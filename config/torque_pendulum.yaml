# A pendulum whose motor is too weak to lift it: level, it weighs 3.3 N·m.
#   nac run --config torque_pendulum
/**:
  ros__parameters:
    task: balance
    joints: [pole]
    max_force: 1.5                 # N·m
    pole: {joint: pendulum_joint, offset: 3.141593}     # the encoder reads zero where it hangs
    plant:                         # only the simulator reads these
      model: models/torque_pendulum.xml
      counts: [4096]
      lag: 0.008
