"""Reading and writing files: archives, tables, XML, and atomic replacement."""
