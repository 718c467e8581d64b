"""Brings what earlier releases stored up to today's format, on loading. No other code knows of old formats.

Format 1 is that of qexp 0.1, and format 2 that of 0.2 to 0.4.
"""

FORMAT = 3
