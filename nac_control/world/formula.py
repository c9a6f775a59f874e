"""Arithmetic that users write in a config file. It is interpreted, so a config can never run code."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nac_control.errors import InputError, unknown
from nac_control.world.spaces import Array

MAX_FORMULA_LENGTH = 500
Formula = Callable[[Array], Any]
"""Takes one value for each name along the last axis."""

_OPERATORS: dict[type, np.ufunc] = {ast.USub: np.negative, ast.UAdd: np.positive, ast.Pow: np.power}
_OPERATORS |= {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide}
_FUNCTIONS: dict[str, np.ufunc] = {"max": np.maximum, "min": np.minimum}
_FUNCTIONS |= {name: getattr(np, name) for name in ("abs", "cos", "exp", "sin", "sqrt", "tanh")}


def formula(text: str, names: Sequence[str]) -> Formula:
    if len(text) > MAX_FORMULA_LENGTH:
        raise InputError(f"a formula may have at most {MAX_FORMULA_LENGTH} characters")
    try:
        return _build(ast.parse(" ".join(text.split()), mode="eval").body, list(names))
    except (SyntaxError, RecursionError, OverflowError):
        raise InputError(f"{text!r} is not a formula") from None


def _build(node: ast.expr, names: list[str]) -> Formula:
    match node:
        case ast.Constant(value=int() | float() as number):
            constant = float(number)
            return lambda values: constant
        case ast.Name(id=name):
            if name not in names:
                raise unknown("name", name, names)
            column = names.index(name)
            return lambda values: values[..., column]
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            function, operands = _OPERATORS[type(operator)], [left, right]
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            function, operands = _OPERATORS[type(sign)], [operand]
        case ast.Call(ast.Name(id=name), operands, []) if name in _FUNCTIONS:
            function = _FUNCTIONS[name]
            if len(operands) != function.nin:
                raise InputError(f"{name} takes {function.nin} arguments, not {len(operands)}")
        case _:
            raise InputError(
                f"{ast.unparse(node)!r} is not allowed; use numbers, + - * / ** and {', '.join(_FUNCTIONS)}"
            )
    parts = [_build(operand, names) for operand in operands]
    return lambda values: function(*(part(values) for part in parts))
