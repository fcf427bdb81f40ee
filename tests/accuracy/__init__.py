"""Plants stalls of known cause with outside programs, and scores whom wbtrace blames."""
