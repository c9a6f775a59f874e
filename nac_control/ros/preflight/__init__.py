"""`nac check`: whether a rig is fit to learn on."""
