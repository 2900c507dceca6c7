"""Running optimisers on problems: runner, suite and adapters."""
