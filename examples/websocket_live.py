"""Punctuate a recogniser's WebSocket messages as they come: python websocket_live.py ws://HOST/PATH"""

import asyncio
import sys

import aiohttp

from virgule import Restorer, RunningText


async def main(url: str) -> None:
    restorer, text = Restorer(), RunningText()
    async with aiohttp.ClientSession() as http, http.ws_connect(url) as socket:
        # This is the place to start a task that sends the recogniser its audio.
        async for update in restorer.follow(message.data async for message in socket):
            print(text.add(update), end="", flush=True)
    print()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
