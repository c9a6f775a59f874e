# A double pendulum on a cart, whose driver takes a voltage.
#   nac run --config double_cartpole
/**:
  ros__parameters:
    task: balance
    joints: [cart, lower, upper]
    motors: [cart]
    max_force: 9.0                 # V
    cart: {limit: 0.42}            # m; the rail ends at 0.45
    lower: {joint: cart_to_lower}
    upper: {joint: lower_to_upper} # measured from the lower link
    plant:                         # only the simulator reads these
      model: models/double_cartpole.xml
      counts: [40000, 4096, 4096]  # in a metre, and in a turn
      lag: 0.006
      dead_band: 0.2
