"""`python -m agt` is the `agt` command."""

from agt.workflow.cli import main

main()
