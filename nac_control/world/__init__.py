"""Plants (physics) and tasks (observation, reward, ends)."""
