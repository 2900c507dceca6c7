"""What an optimiser is run on: bounded functions, the recorder, and the cases of a study."""
