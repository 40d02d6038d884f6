"""`python -m fcteach` is the `fcteach` command.

The commands are in `cli`. No lesson needs this file.
"""

from fcteach.cli import main

raise SystemExit(main())
