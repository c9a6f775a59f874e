# An arm of two links that stands upright on two torque motors.
#   nac run --config two_motor_arm
/**:
  ros__parameters:
    task: balance
    joints: [shoulder, elbow]
    motors: [shoulder, elbow]
    max_force: 5.0                 # N·m
    shoulder: {offset: 3.141593, limit: 1.2}            # the encoder reads zero where the arm hangs
    elbow: {limit: 1.2}
    plant:                         # only the simulator reads these
      model: models/two_link.urdf
      counts: [4096]
      sensor_rate: 400.0
      lag: 0.006
