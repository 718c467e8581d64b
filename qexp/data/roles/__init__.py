"""What each column or folder is for: input, label, identifier, time or group."""
