"""The presets: each file holds the defaults of every stage for one kind of study."""
