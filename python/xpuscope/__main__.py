"""`python -m xpuscope` becomes the native command, for environments that are not on PATH."""

import os
import sys
from importlib import metadata


def main() -> None:
    for file in metadata.files("xpuscope") or []:
        if file.parts[-2:] == ("bin", "xpuscope"):
            os.execv(str(file.locate()), ["xpuscope", *sys.argv[1:]])
    sys.exit("error: this install of xpuscope has no command; install it with pip, not with maturin")


if __name__ == "__main__":
    main()
