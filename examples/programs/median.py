"""The median of each column as a robustcheck program, for a Python with nothing installed."""

import contextlib
import json
import statistics
import sys


def fit(request):
    return {"location": [statistics.median(column) for column in zip(*request["X"], strict=True)]}


for line in sys.stdin:
    request = json.loads(line)
    try:
        with contextlib.redirect_stdout(sys.stderr):  # stdout is for answers alone
            answer = fit(request)
    except ValueError as error:
        answer = {"refusal": str(error)}
    except Exception as error:
        answer = {"error": repr(error)}
    print(json.dumps({"version": 1, "id": request["id"], **answer}), flush=True)
