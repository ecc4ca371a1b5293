"""Serves a folder on loopback, as slowly as an object store: slow_store.py FOLDER

An answer waits 30 ms, and then for as long as its bytes would take at 50 MB/s. Requests do not slow each other.

Each line on standard input is answered in the form of harness/process.py, with the server's `url` and with its counts
since the line before: `requests`, the bytes that were `fetched`, and the most requests `at_once`.
It ends with its input.
"""

import asyncio
import sys
from collections import Counter
from pathlib import Path

from aiohttp import web

LATENCY_SECONDS, BYTES_PER_SECOND = 0.03, 50e6


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self.waiting = folder.resolve(), 0
        self.counts: Counter[str] = Counter()

    async def answer(self, request: web.Request) -> web.FileResponse:
        path = (self.folder / request.match_info["name"]).resolve()
        if not (path.is_relative_to(self.folder) and path.is_file()):
            raise web.HTTPNotFound
        length = len(range(path.stat().st_size)[request.http_range]) if request.method == "GET" else 0
        self.waiting += 1
        self.counts.update(requests=1, fetched=length)
        self.counts["at_once"] = max(self.counts["at_once"], self.waiting)
        try:
            await asyncio.sleep(LATENCY_SECONDS + length / BYTES_PER_SECOND)
        finally:
            self.waiting -= 1
        return web.FileResponse(path)


async def serve(store: Store) -> None:
    application = web.Application()
    application.router.add_get("/{name:.+}", store.answer)
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    while await asyncio.to_thread(sys.stdin.readline):
        counts = (f"{name}={store.counts.pop(name, 0)}" for name in ("requests", "fetched", "at_once"))
        print(f"url={url}", *counts, sep="\t", flush=True)
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(serve(Store(Path(sys.argv[1]))))
