"""What a referee asks of a quantum model: the measurements and answers behind `qexp diagnose`."""
