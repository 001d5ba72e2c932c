"""What `make learn` adds to gdb: printers for the library's structs, and six commands."""
