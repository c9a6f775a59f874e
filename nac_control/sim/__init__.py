"""The built-in plants, and users' models in MuJoCo."""
