"""Why a model may not train, or may not help: the measurements behind `qexp diagnose`."""
