# The cart-pole in three stages: balance, stay centred, swing up.
#   nac train --config config/stages_swingup.yaml --episodes 15
/**:
  ros__parameters:
    task: swingup
    algorithm: fac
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
        episode_steps: 40
