"""A rig and a rival controller under a Fast DDS discovery server. Run it only in a network of its own."""

import os
import signal
import sys
from pathlib import Path

from ros_harness import Ros, wait_until

HERE = Path(__file__).parent
SERVER = """<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="server" is_default_profile="true"><rtps>
    <prefix>44.53.00.5f.45.50.52.4f.53.49.4d.41</prefix>
    <builtin>
      <discovery_config><discoveryProtocol>SERVER</discoveryProtocol></discovery_config>
      <metatrafficUnicastLocatorList>
        <locator><udpv4><address>127.0.0.1</address><port>11811</port></udpv4></locator>
      </metatrafficUnicastLocatorList>
    </builtin>
  </rtps></participant>
</profiles>"""
IDLE = "import rclpy, std_msgs.msg as m; rclpy.init(); node = rclpy.create_node('{}'); {}; rclpy.spin(node)"

assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "this network has a route out"
ros = Ros(int(os.environ["ROS_DOMAIN_ID"]), Path.cwd() / "inside")
ros.folder.mkdir()
with ros.cleanup:
    Path("server.xml").write_text(SERVER)
    client = ros.environment | {
        "ROS_DISCOVERY_SERVER": "127.0.0.1:11811",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
    }
    ros.environment |= {
        "FASTRTPS_DEFAULT_PROFILES_FILE": "server.xml",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
    }
    ros.start(sys.executable, "-c", IDLE.format("server", "pass"))
    ros.environment = client
    ros.start(sys.executable, HERE / "driver.py", "lab")
    check = ros.nac("check", config=HERE / "lab.yaml", seconds=2)
    assert check.finish() == 0, check.output

    publish = "rival = node.create_publisher(m.Float64MultiArray, '/effort_controller/commands', 1)"
    rival = ros.start(sys.executable, "-c", IDLE.format("teleop", publish))
    run = ros.nac("run", config=HERE / "lab.yaml", sim=False, episodes=1)
    run.says("a foreign publisher is on /effort_controller/commands: /teleop")
    assert ros.nac("arm").finish() == 1
    rival.send_signal(signal.SIGINT)
    wait_until(lambda: ros.nac("arm").finish() == 0)
    assert run.finish() == 0
