"""Generate TPC-H or TPC-DS and print its tables' names. Arguments: h or ds, the scale, a folder for the queries, a new database."""

import sys
from pathlib import Path

import duckdb

suite, scale, queries, database = sys.argv[1:]
with duckdb.connect(database, config={"autoinstall_known_extensions": False}) as db:
    for number, text in db.execute(f"SELECT query_nr, query FROM tpc{suite}_queries()").fetchall():
        # One query names a column AT, which DuckDB has since reserved.
        Path(queries, f"q{number:02}.sql").write_text(text.replace(") AT,", ") am,"))
    db.execute("SET enable_progress_bar = false")
    db.execute(f"CALL {'dbgen' if suite == 'h' else 'dsdgen'}(sf = {float(scale)})")
    print(*(name for (name,) in db.execute("SHOW TABLES").fetchall()))
