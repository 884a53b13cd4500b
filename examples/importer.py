"""An importer that sends this machine's description through the `ingest` mutation.

It needs only Python. Set STRATIGRAPH_SERVER and STRATIGRAPH_TOKEN if the defaults do not fit.
"""

import json
import os
import platform
import sys
import urllib.request

MUTATION = """mutation($input: IngestInput!) {
  ingest(input: $input) { counts { cisCreated attributesChanged } issues { message } }
}"""


def attribute(name: str, value: object, kind: str = "TEXT") -> dict[str, object]:
    return {"name": name, "value": None if value is None else {"type": kind, "values": [str(value)]}}


def main() -> None:
    host = {
        "tempID": "host",
        "idMethod": {"byAttribute": {"names": ["hostname"], "caseInsensitive": True}},
        "attributes": [
            attribute("__name", platform.node()),
            attribute("hostname", platform.node()),
            attribute("kernel", platform.release()),
            attribute("cores", os.cpu_count(), "INTEGER"),
        ],
    }
    body = {"query": MUTATION, "variables": {"input": {"writeLayer": "python", "createLayer": True, "cis": [host]}}}
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {os.getenv('STRATIGRAPH_TOKEN', '')}"}
    url = os.getenv("STRATIGRAPH_SERVER", "http://127.0.0.1:8080") + "/graphql"
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as response:
        reply = json.load(response)
    if "errors" in reply:
        sys.exit(reply["errors"][0]["message"])
    print(json.dumps(reply["data"]["ingest"]))


if __name__ == "__main__":
    main()
