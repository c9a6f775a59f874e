"""What a run, a checkpoint or a bag shows: the HTML page, and `nac inspect`."""
