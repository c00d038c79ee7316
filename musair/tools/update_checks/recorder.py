"""Stands in for FileCheck in a RUN line, and saves its arguments and input in a folder."""

import json
import sys
import time
from pathlib import Path

from musair.tools.filecheck.options import parse_options

if __name__ == "__main__":
    folder, *words = sys.argv[1:]
    options = parse_options(words)
    source = options.input_file
    data = sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
    files = [str(Path(file).resolve()) for file in options.files]
    record = {"words": words, "files": files, "input": data.decode("latin-1")}
    Path(folder, f"{time.monotonic_ns():020}.json").write_text(json.dumps(record))
