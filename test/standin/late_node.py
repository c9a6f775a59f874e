"""A pressed estop button or a rival controller, in a process of its own.

Fast DDS often finds such a process only by its next announcement. A test that keeps it stopped for a while
makes that happen every time.
"""

import sys

import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Bool, Float64MultiArray

rclpy.init()
node = rclpy.create_node(sys.argv[1])
if sys.argv[1] == "button":
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_publisher(Bool, "/nac/estop", latched).publish(Bool(data=True))
else:
    node.create_publisher(Float64MultiArray, "/effort_controller/commands", 1)
print("ready", flush=True)
rclpy.spin(node)
