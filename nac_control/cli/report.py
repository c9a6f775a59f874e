"""Write one self-contained HTML page: learning curves, policy and value maps, replays, timing and events."""

import argparse

from nac_control.cli.output import output_file, progress
from nac_control.storage.files import write_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", metavar="RUN", nargs="+", help="a run folder, or a folder of them")
    parser.add_argument("--out", metavar="FILE", default="report.html", help="report.html by default")


def run(arguments: argparse.Namespace) -> None:
    from nac_control.reports.page import report_page

    out = output_file(arguments.out)
    with progress("report", 1.0) as update:
        page = report_page(arguments.runs, update)
    write_file(out, page.encode(errors="replace"))
    print(out)
