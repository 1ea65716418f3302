"""Reads published tables with PyIceberg. Takes one JSON request a line, and answers each with a line."""

import json
import sys
import time

from pyiceberg.catalog.sql import SqlCatalog

name, properties = json.loads(sys.argv[1])
catalog = SqlCatalog(name, **properties)


def answer(table, plan_only=False, **scan_options):
    started = time.perf_counter()
    scan = catalog.load_table(table).scan(**scan_options)
    if plan_only:
        return {"files": len(list(scan.plan_files())), "seconds": time.perf_counter() - started}
    return {"rows": scan.to_arrow().to_pylist()}


for line in sys.stdin:
    try:
        reply = answer(**json.loads(line))
    except Exception as error:  # The caller raises it again.
        reply = {"error": f"{type(error).__name__}: {error}"}
    print(json.dumps(reply, default=str), flush=True)
