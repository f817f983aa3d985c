"""Stands in for GitHub's own actions, which act would download. It runs inside a job's container.

The caches and artifacts go to the GitHub stand-in, so that two jobs share nothing else.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen


def call(method, path, data=None, **query):
    url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/standin/{path}"
    headers = {"Authorization": f"Bearer {os.environ['RUNTIME_TOKEN']}"}
    with urlopen(Request(f"{url}?{urlencode(query)}", data, headers, method=method)) as response:
        return response.read()


def checkout(inputs):
    """The jobs share a folder, so this removes all that an earlier one left there."""
    subprocess.run(["git", "clean", "--quiet", "-ffdx"], check=True)


def restore(inputs):
    for prefix in (inputs["key"], inputs["restore-keys"]):
        try:
            archive = call("GET", "cache", ref=os.environ["GITHUB_REF"], prefix=prefix)
        except HTTPError:
            continue
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall()
        return


def save(inputs):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as files:
        files.add(inputs["path"])
    call("PUT", "cache", archive.getvalue(), ref=os.environ["GITHUB_REF"], key=inputs["key"])


def upload(inputs):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for path in map(Path, inputs["path"].split()):
            if path.is_file():
                files.write(path, path.name)
    call("PUT", f"runs/{os.environ['GITHUB_RUN_ID']}/artifacts/{inputs['name']}", archive.getvalue())


ACTIONS = {
    "actions/checkout": checkout,
    "actions/cache/restore": restore,
    "actions/cache/save": save,
    "actions/upload-artifact": upload,
}

if __name__ == "__main__":
    ACTIONS[sys.argv[1]](json.loads(os.environ["INPUTS"]))
