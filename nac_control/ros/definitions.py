"""A message type's definition for a bag, made from its class, since .msg files may not be installed."""

from typing import Any

from rosidl_parser import definition as idl

from nac_control.ros.messages import members, message_class
from nac_control.storage.bags.cdr import NESTED

_MSG_NAMES = {"double": "float64", "float": "float32", "boolean": "bool", "octet": "byte"}


def definition(kind: str) -> str:
    """Its fields, and those of each type within it. Constants and defaults do not show on the wire."""
    kinds = [kind]
    texts: list[str] = []
    for each in kinds:  # it grows meanwhile
        lines = [f"{_type_text(slot, kinds)} {name}\n" for name, slot in members(message_class(each)).items()]
        texts.append(f"{NESTED}{each.replace('/msg/', '/')}\n" * bool(texts) + "".join(lines))
    return "".join(texts)


def _type_text(slot: Any, kinds: list[str]) -> str:
    """A message type that is new is added to `kinds`."""
    bound = f"<={slot.maximum_size}" if hasattr(slot, "maximum_size") else ""
    if isinstance(slot, idl.AbstractNestedType):
        return f"{_type_text(slot.value_type, kinds)}[{getattr(slot, 'size', bound)}]"
    if isinstance(slot, idl.NamespacedType):
        if (kind := "/".join(slot.namespaced_name())) not in kinds:
            kinds.append(kind)
        return kind.replace("/msg/", "/")
    if isinstance(slot, idl.AbstractGenericString):
        return ("wstring" if isinstance(slot, idl.AbstractWString) else "string") + bound
    return _MSG_NAMES.get(slot.typename, str(slot.typename))
