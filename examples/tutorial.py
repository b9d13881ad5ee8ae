GRID = {}
