"""Long signals: their channels and sampling rates, and the windows that are cut from them."""
