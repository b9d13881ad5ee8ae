"""From data as users hold it to the rows that the engine fits."""
