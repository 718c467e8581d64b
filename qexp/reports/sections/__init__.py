"""The sections of a report. Each module's `section(study)` gives what the records hold on its subject."""
