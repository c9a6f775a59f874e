"""The episode loop, state estimation and safety rules, free of ROS."""
