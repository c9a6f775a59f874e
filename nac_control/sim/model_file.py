"""Reading an MJCF or URDF file."""

import logging
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco

from nac_control.errors import InputError


def model_error(path: str, problem: object) -> InputError:
    return InputError(f"plant.model {path}: {' '.join(str(problem).split())}")


def read_model(path: str) -> Any:
    """An `MjSpec` that is known to compile."""
    # By default MuJoCo would leave a log file in the current folder.
    mujoco.set_mju_user_warning(lambda text: logging.getLogger(__name__).warning("nac: MuJoCo: %s", text))
    try:
        root = ElementTree.parse(path).getroot()
        spec = _from_urdf(root) if root.tag == "robot" else _from_mjcf(root, Path(path))
        spec.compile()
    except OSError as error:
        raise model_error(path, error.strerror) from None
    except ElementTree.ParseError as error:
        raise model_error(path, f"it is not XML: {error}") from None
    except (ValueError, LookupError, mujoco.FatalError) as error:
        raise model_error(path, error) from None
    return spec


def _from_mjcf(root: ElementTree.Element, path: Path) -> Any:
    if root.tag != "mujoco":
        raise ValueError(f"expected MJCF's <mujoco> or URDF's <robot>, not <{root.tag}>")
    if path.suffix == ".xml":
        return mujoco.MjSpec.from_file(str(path))
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, "unicode"))
    spec.modelfiledir = f"{path.parent}/"
    return spec


def _from_urdf(root: ElementTree.Element) -> Any:
    """Only its mechanism: meshes may lie in other packages, and a cart's shape usually overlaps its rail."""
    if any("xacro" in element.tag for element in root.iter()):
        raise ValueError("it has xacro macros; expand them first, with `xacro FILE > robot.urdf`")
    root[:] = [element for element in root if element.tag in ("link", "joint")]
    for link in root.findall("link"):
        link[:] = [part for part in link if part.tag != "visual" and part.find("geometry/mesh") is None]
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, "unicode"))
    spec.compiler.balanceinertia = True
    spec.compiler.boundmass, spec.compiler.boundinertia = 1e-6, 1e-10
    spec.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
    return spec
