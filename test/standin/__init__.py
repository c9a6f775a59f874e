"""A stand-in for a real cart-pole and its driver. It imports nothing from nac_control."""
