# Gymnasium's six-motor runner learns with its thighs alone, and then frees its shins and feet.
#   nac train --config config/stages_cheetah.yaml --steps 10000
/**:
  ros__parameters:
    task: gym:HalfCheetah-v5
    algorithm: fac
    stages:
      - name: thighs
        # The body's height and pitch, the two thighs' angles, and the velocities of all these.
        observations: [o0, o1, o2, o5, o8, o9, o10, o11, o14]
        actions: [a0, a3]
        episode_steps: 200
        until_episodes: 15
      - name: whole legs
