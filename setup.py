from glob import glob

from setuptools import find_packages, setup

SHARE = "share/nac_control"
ROS_WHEELS = [
    "rclpy[fastrtps]==9.1.2",
    "diagnostic-msgs==5.5.1",
    "lifecycle-msgs==2.3.0",
    "nav-msgs==5.5.1",
    "rosgraph-msgs==2.3.0",
    "sensor-msgs==5.5.1",
    "std-msgs==5.5.1",
    "std-srvs==5.5.1",
    "visualization-msgs==5.5.1",
]

setup(
    name="nac_control",
    version="0.1.0",
    description="A robot learns control from its own experience, with actor-critics on ROS 2.",
    python_requires=">=3.10",  # in pyproject.toml it stops colcon under older setuptools
    license="Apache-2.0",
    packages=find_packages(include=["nac_control", "nac_control.*"]),
    package_data={
        "": ["py.typed", "*.html", "*.jinja", "*.js", "*.css", "*.rviz", "*.xml", "configs/*.yaml"],
        "nac_control.sim": ["robots/*.yaml", "robots/models/*"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/nac_control"]),
        (SHARE, ["package.xml"]),
        (f"{SHARE}/launch", glob("launch/*.launch.py")),
        (f"{SHARE}/config", glob("config/*.*")),
        (f"{SHARE}/config/models", glob("config/models/*")),
    ],
    install_requires=[
        "jinja2",
        "joblib>=1.4",
        "lz4",
        "matplotlib",
        "mcap",
        "numba",
        "numpy>=1.21",
        "pyyaml",
        "rich",
        "rosbags",
        "scipy",
        "threadpoolctl",
        "zstandard",
    ],
    extras_require={
        "ros": [f"ros-kilted-{wheel}" for wheel in ROS_WHEELS],
        "gym": ["gymnasium[mujoco]>=1.0"],
        "sim": ["mujoco>=3.3"],
        "export": ["onnx"],
        "cluster": ["dask[distributed]"],
        "dev": [
            "hypothesis",
            "mypy",
            "onnxruntime",
            "playwright",
            "psutil",
            "pytest",
            "pytest-timeout",
            "pytest-xdist",
            "ruff",
            "types-PyYAML",
        ],
    },
    entry_points={
        "console_scripts": [
            "nac = nac_control.cli:main",
            "nac_guard = nac_control.ros.main:nac_guard",
            "nac_learner = nac_control.ros.main:nac_learner",
            "nac_sim = nac_control.ros.main:nac_sim",
        ]
    },
)
