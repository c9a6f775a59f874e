# An arm of two servos, whose driver takes positions.
#   nac run --config servo_arm
/**:
  ros__parameters:
    task: balance
    joints: [shoulder, elbow]
    motors: [shoulder, elbow]
    command_interface: position
    shoulder: {limit: 1.4, max_velocity: 2.0}           # rad and rad/s
    elbow: {limit: 1.4, max_velocity: 2.0}
    plant:                         # only the simulator reads these
      model: models/servo_arm.xml
      counts: [4096]
      sensor_rate: 100.0
      lag: 0.012
