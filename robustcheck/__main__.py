"""`python -m robustcheck` is the `robustcheck` command."""

from robustcheck._cli import main

if __name__ == "__main__":
    main(prog_name="robustcheck")
