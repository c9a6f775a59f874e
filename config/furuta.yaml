# A Furuta pendulum whose driver takes a voltage.
#   nac run --config furuta
/**:
  ros__parameters:
    task: balance
    joints: [rotor, pole]
    motors: [rotor]
    max_force: 6.0                 # V
    rotor: {joint: rotor_joint, limit: 1.45}            # the stops are at ±90°
    pole: {joint: pendulum_joint, offset: 3.141593}     # the encoder reads zero where the pole hangs
    plant:                         # only the simulator reads these
      model: models/furuta.xml
      counts: [2048]
      lag: 0.006
      dead_band: 0.2
