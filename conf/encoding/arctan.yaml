# arctan of each component.
name: arctan
