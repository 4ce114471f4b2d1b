"""Files and arrays, as people save them, turned into takes."""
