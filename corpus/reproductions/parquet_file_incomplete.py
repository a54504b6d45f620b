import io

import pyarrow as pa
import pyarrow.parquet as pq


def written():
    buffer = io.BytesIO()
    pq.write_table(pa.table({"text": ["one", "two"]}), buffer)
    return buffer.getvalue()


def fails():
    pq.read_table(io.BytesIO(written()[:-20]))


def fixed():
    pq.read_table(io.BytesIO(written()))
