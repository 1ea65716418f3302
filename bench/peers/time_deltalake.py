"""Times delta-rs on a directory of Parquet files, with the table already open. Usage: vacuum|compact DIRECTORY"""

import json
import os
import sys
import time

from deltalake import DeltaTable, WriterProperties, convert_to_deltalake

task, directory = sys.argv[1:]
seconds = {}


def timed(step, work):
    os.sync()
    started = time.perf_counter()
    result = work()
    seconds[step] = time.perf_counter() - started
    return result


def parquet_count():
    return sum(name.endswith(".parquet") for name in os.listdir(directory))


files = parquet_count()
convert_to_deltalake(directory)
table = DeltaTable(directory)
if task == "vacuum":
    table.delete()
    options = {"retention_hours": 0, "enforce_retention_duration": False}
    assert len(timed("dryRun", lambda: table.vacuum(dry_run=True, **options))) == files
    timed("vacuum", lambda: table.vacuum(dry_run=False, **options))
    assert parquet_count() == 0
else:
    options = {"target_size": 512 * 1024**2, "writer_properties": WriterProperties(compression="SNAPPY")}
    assert timed("compact", lambda: table.optimize.compact(**options))["numFilesRemoved"] == files

print(json.dumps(seconds), flush=True)
# Its runtime can abort while the interpreter shuts down.
os._exit(0)
