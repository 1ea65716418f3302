"""Times PyIceberg's add_files on a directory of Parquet files. Usage: DIRECTORY WAREHOUSE"""

import json
import os
import sys
import time

import pyarrow.parquet as parquet
from pyiceberg.catalog.sql import SqlCatalog

directory, warehouse = sys.argv[1:]
paths = [os.path.join(directory, name) for name in os.listdir(directory)]
os.makedirs(warehouse)
catalog = SqlCatalog("bench", uri=f"sqlite:///{warehouse}/catalog.db", warehouse=f"file://{warehouse}")
catalog.create_namespace("main")
table = catalog.create_table("main.t", parquet.read_schema(paths[0]))

started = time.perf_counter()
table.add_files(paths)
seconds = time.perf_counter() - started

assert table.current_snapshot().summary["total-data-files"] == str(len(paths))
print(json.dumps({"addFiles": seconds}))
