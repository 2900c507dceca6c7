"""The report of `represent`: its instances held against the runs of the simulator."""
