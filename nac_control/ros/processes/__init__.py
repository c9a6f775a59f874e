"""How a node's process is started and placed, and the helper processes beside it."""
