"""What a learner meets: tasks, with their goals, rewards and ends, and Gymnasium."""
