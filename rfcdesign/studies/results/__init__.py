"""From a stored study to tables, statistics, plots and the printout."""
