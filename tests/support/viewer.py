"""Starts `ctrecon view`, and talks to it as its page does."""

import contextlib
import http.client
import json
import time
from urllib.parse import urlencode, urlsplit

import numpy as np
from program import start


class Viewer:
    def __init__(self, process, address):
        self.process, self.address = process, address
        self.port, self.root = urlsplit(address).port, urlsplit(address).path

    def request(self, method, path, body=None, headers=None):
        """Returns the status and the body of the reply. A path without a leading slash starts after the token."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            headers = ({"Content-Type": "application/json"} if body is not None else {}) | (headers or {})
            connection.request(method, path if path.startswith("/") else self.root + path, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def get(self, path):
        status, body = self.request("GET", path)
        assert status == 200, body
        return body

    def post(self, path, value, status=200):
        got, body = self.request("POST", path, json.dumps(value))
        assert got == status, body
        return json.loads(body)

    def state(self):
        return json.loads(self.get("api/state"))

    def change(self, changes, status=200):
        return self.post("api/settings", {"changes": changes}, status)

    def picture(self, route, **query):
        return np.frombuffer(self.get(f"api/{route}?{urlencode(query)}"), "<f4")

    def plane(self, **query):
        """Returns the values of a plane as one flat array."""
        return self.picture("plane", **query)

    def finished_job(self):
        while (job := json.loads(self.get("api/job")))["state"] == "running":
            time.sleep(0.01)
        return job


@contextlib.contextmanager
def viewing(*arguments, **options):
    with start("view", *arguments, **options) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            yield Viewer(process, address)
        finally:
            process.terminate()
        assert process.wait(timeout=20) == 0, process.stderr.read()
