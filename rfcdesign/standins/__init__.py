"""Stand-ins for a simulator: cheap problems that are draws from the emulators of its outputs."""
