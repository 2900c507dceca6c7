"""From a simulator's runs to cheap problems that are like it."""
