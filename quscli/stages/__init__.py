"""One file for each stage: the only place where files meet numerics."""
