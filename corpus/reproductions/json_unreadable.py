import json

RECORDS = '{"label": 0}\n{"label": 1}'
ADVICE = {"fails": "JSON Lines"}


def fails() -> None:
    json.loads(RECORDS)


def fixed() -> None:
    [json.loads(line) for line in RECORDS.splitlines()]
