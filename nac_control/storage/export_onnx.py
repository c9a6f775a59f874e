"""A policy as an ONNX model in float32, the one precision that every runtime has."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from nac_control.policies.policy import Policy
from nac_control.world.quantities import Quantity, explained, units

OPSET, IR_VERSION = 13, 7
"""Those of 2020, which the runtimes on small boards read too."""
_OPERATORS = {"relu": "Relu", "tanh": "Tanh", "exp": "Exp", "cos": "Cos"}


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Add a node, and give its output's name. An input that is not a name is a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = output or f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, np.float32), name))
        return name

    def finite_rows(self, values: str) -> str:
        """One boolean a row. NaN fails every comparison."""
        finite = self.add("Less", self.add("Abs", values), np.inf)
        worst = self.add("ReduceMin", self.add("Cast", finite, to=TensorProto.FLOAT), axes=[1])
        return self.add("Cast", worst, to=TensorProto.BOOL)


def onnx_model(
    policy: Policy, task: str, control_rate: float | None, legend: Mapping[str, Quantity] = {}
) -> bytes:
    """From `observation` [batch, observations] to `action` [batch, actions]."""
    spaces, graph = policy.spaces, _Graph()
    values = "observation"
    for weights, bias, activation in policy.layers:
        values = graph.add("Gemm", values, weights, bias)
        if activation == "square":
            values = graph.add("Mul", values, values)
        elif activation != "identity":
            values = graph.add(_OPERATORS[activation], values)
    fit = graph.add("And", graph.finite_rows("observation"), graph.finite_rows(values))
    if spaces.choices is None:
        action = graph.add("Min", graph.add("Max", values, spaces.low), spaces.high)
    else:
        action = graph.add("Gather", spaces.choices, graph.add("ArgMax", values, axis=1, keepdims=0))
    kind = TensorProto.INT64 if spaces.form == "index" else TensorProto.FLOAT
    graph.add("Cast", graph.add("Where", fit, action, spaces.rest), to=kind, output="action")

    seen = helper.make_tensor_value_info("observation", TensorProto.FLOAT, ["batch", spaces.observation_size])
    taken = helper.make_tensor_value_info("action", kind, ["batch", spaces.action_size])
    whole = helper.make_graph(graph.nodes, "policy", [seen], [taken], graph.constants)
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(whole, producer_name="nac_control", opset_imports=opsets, ir_version=IR_VERSION)
    metadata = {
        "task": task,
        **({"control_rate": str(control_rate)} if control_rate else {}),
        "observation_names": json.dumps(spaces.observation_names),
        "action_names": json.dumps(spaces.action_names),
        "observation_units": json.dumps(units(spaces.observation_names, legend)),
        "action_units": json.dumps(units(spaces.action_names, legend)),
    }
    model.doc_string = "\n".join(explained(spaces, legend))
    helper.set_model_props(model, metadata)
    return bytes(model.SerializeToString())
