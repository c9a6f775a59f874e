# Two links that stand upright on one torque motor, at the shoulder.
#   nac run --config pendubot
/**:
  ros__parameters:
    task: balance
    joints: [shoulder, elbow]
    motors: [shoulder]
    max_force: 5.0                 # N·m
    shoulder: {offset: 3.141593, limit: 1.0}            # the encoder reads zero where the links hang
    elbow: {limit: 1.0}
    plant:                         # only the simulator reads these
      model: models/two_link.urdf
      counts: [4096]
      sensor_rate: 400.0
      lag: 0.006
