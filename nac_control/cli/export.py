"""Write the deterministic policy for another runtime: raw observation in, physical action out."""

import argparse

from nac_control.cli.output import output_file
from nac_control.errors import InputError, require
from nac_control.storage.files import write_file

FORMATS = {".onnx": "onnx", ".h": "c"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", metavar="POLICY", help="a checkpoint or a run folder")
    parser.add_argument("--format", choices=FORMATS.values(), help="by default, as FILE ends: .onnx or .h")
    parser.add_argument("--out", metavar="FILE", required=True, help="the file to write")


def run(arguments: argparse.Namespace) -> None:
    from nac_control.settings import Settings
    from nac_control.storage.checkpoint import read_checkpoint
    from nac_control.world.quantities import legend

    checkpoint = read_checkpoint(arguments.checkpoint)
    task, control_rate = checkpoint.settings["task"], checkpoint.policy.spaces.rate
    known = legend(Settings().updated(checkpoint.settings), checkpoint.policy.spaces)
    out = output_file(arguments.out)
    form = arguments.format or FORMATS.get(out.suffix)
    if form == "c":
        from nac_control.storage.export_c import c_header

        write_file(out, c_header(checkpoint.policy, out.stem, task, control_rate, known).encode())
    elif form == "onnx":
        require("onnx", "the onnx format needs onnx: install this package with its [export] extra")
        from nac_control.storage.export_onnx import onnx_model

        write_file(out, onnx_model(checkpoint.policy, task, control_rate, known))
    else:
        raise InputError(f"{out.name} ends in neither .onnx nor .h, so give --format onnx or --format c")
    print(out)
