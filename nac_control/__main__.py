"""`python -m nac_control` is `nac`."""

import sys

from nac_control.cli import main

if __name__ == "__main__":
    sys.exit(main())
