# A two-wheeled balancer, read by Imu and Odometry and driven by Twist.
#   nac run --config balancer
/**:
  ros__parameters:
    task: balance
    joints: [base, tilt]
    motors: [base]
    command_interface: velocity
    # The topics are those of the real robot, for `sim: false`. The simulator keeps to its own two.
    base:
      type: prismatic
      limit: 1.0                   # m of floor each way
      max_velocity: 1.5
      max_acceleration: 6.0
      topic: /odom
      field: pose.pose.position.x
      command_topic: /cmd_vel
      command_field: linear.x
    tilt: {topic: /imu, field: orientation.pitch, limit: 1.0}
    plant:                         # only the simulator reads these
      model: models/balancer.xml
      counts: [10000, 16384]       # in a metre, and in a turn
      sensor_noise: 0.5            # 0.5 mm and 0.5 mrad
      sensor_rate: 200.0
      lag: 0.01
