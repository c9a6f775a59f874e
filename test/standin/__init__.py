"""A stand-in for a real cart-pole and its driver. These two import nothing from nac_control."""
