# A short cart-pole whose driver takes a PWM duty.
#   nac run --config pwm_cartpole
/**:
  ros__parameters:
    task: balance
    joints: [cart, pole]
    max_force: 1.0                 # full duty
    cart: {limit: 0.18}            # m; the rail ends at 0.198
    plant:                         # only the simulator reads these
      model: models/pwm_cartpole.xml
      counts: [10000, 4096]        # in a metre, and in a turn
      sensor_noise: 0.3            # of a potentiometer, 0.3 mrad
      sensor_rate: 200.0
      lag: 0.015
      dead_band: 0.1
