# No new rows; the loss weights the classes.
{}
