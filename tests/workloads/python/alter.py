"""alter.py PYTHON SYMBOL OFFSET FORMAT DELTA: adds to a number within a symbol of the file."""
import struct
import subprocess
import sys


def file_offset(path, symbol):
    table = subprocess.check_output(["nm", "--dynamic", "--defined-only", path], text=True)
    vaddr = next(int(row[0], 16) for row in map(str.split, table.splitlines()) if row[2] == symbol)
    headers = subprocess.check_output(["readelf", "--wide", "--segments", path], text=True)
    for row in map(str.split, headers.splitlines()):
        if row[:1] == ["LOAD"] and 0 <= vaddr - int(row[2], 16) < int(row[4], 16):
            return vaddr - int(row[2], 16) + int(row[1], 16)


path, symbol, offset, form, delta = sys.argv[1:]
place = file_offset(path, symbol) + int(offset)
with open(path, "r+b") as file:
    file.seek(place)
    [number] = struct.unpack(form, file.read(struct.calcsize(form)))
    file.seek(place)
    file.write(struct.pack(form, number + int(delta)))
