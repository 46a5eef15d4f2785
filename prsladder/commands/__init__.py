"""What only the command line needs: the console, signals, and the work of `init`, `check` and `demo`."""
