"""`python -m rfcdesign`."""

from rfcdesign.cli.main import main

if __name__ == "__main__":
    main()
