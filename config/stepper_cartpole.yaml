# A cart-pole on a stepper, whose driver takes a velocity.
#   nac run --config stepper_cartpole
/**:
  ros__parameters:
    task: balance
    joints: [cart, pole]
    command_interface: velocity
    cart: {limit: 0.23, max_velocity: 2.0, max_acceleration: 3.5}   # the rail ends at 0.25 m
    pole: {offset: 3.141593}       # the encoder reads zero where the pole hangs
    plant:                         # only the simulator reads these
      model: models/stepper_cartpole.urdf
      counts: [10000, 4096]        # in a metre, and in a turn
      lag: 0.008
