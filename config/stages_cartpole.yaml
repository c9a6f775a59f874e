# Balance, stay centred, swing up, on the rig of `cartpole`: a short rail, noisy sensors and a force that lags.
#   nac train --config config/stages_cartpole.yaml --steps 3000
/**:
  ros__parameters:
    task: swingup
    algorithm: fac
    control_rate: 25.0
    action_history: 2
    cart: {limit: 1.0}
    plant: {cart_mass: 1.0, pole_mass: 0.1, half_length: 0.5, gravity: 9.8, friction: 0.0, lag_steps: 1, sensor_noise: 1.0}
    stages:
      - name: balance
        observations: [cos_angle, sin_angle, rate]
        start_angle: 0
        start_spread: 0.3
        episode_steps: 20
        until_episodes: 4
      - name: stay centred
        start_angle: 0
        start_spread: 0.5
        episode_steps: 20
        until_episodes: 3
      - name: swing up
