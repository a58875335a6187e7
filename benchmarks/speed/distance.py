"""`python -m benchmarks.speed.distance PORT TARGET SECONDS`: a relay on loopback that makes a server seem far away."""

import asyncio
import contextlib
import sys


async def _carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay_s: float) -> None:
    loop = asyncio.get_running_loop()
    with contextlib.suppress(ConnectionError):
        while data := await source.read(1 << 20):
            loop.call_later(delay_s, sink.write, data)
    loop.call_later(delay_s, sink.close)


async def _serve(port: int, target: int, round_trip_s: float) -> None:
    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, requests = await asyncio.open_connection("127.0.0.1", target, limit=1 << 20)
        await asyncio.gather(_carry(reader, requests, round_trip_s / 2), _carry(answers, writer, round_trip_s / 2))

    await (await asyncio.start_server(relay, "127.0.0.1", port, limit=1 << 20)).serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
