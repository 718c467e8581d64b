"""The kinds of data that users bring: tables, series, recordings and images."""
