"""Reading data as users hold it: frames, their index, and dated records."""
