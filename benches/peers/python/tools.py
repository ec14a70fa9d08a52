"""The five tools of linewire-server, free of any SDK.

All but `spin` are coroutines, because both SDKs send a plain function to a worker thread.
"""

import asyncio
import time
from collections.abc import Callable


async def add(a: float, b: float) -> str:
    """Add two numbers"""
    return str(a + b).removesuffix(".0")


async def echo(text: str) -> str:
    """Return the text"""
    return text


async def sleep(ms: int) -> str:
    """Wait without using the CPU"""
    await asyncio.sleep(ms / 1000)
    return "done"


def spin(ms: int) -> str:
    """Keep a core busy"""
    end = time.thread_time() + ms / 1000
    while time.thread_time() < end:
        pass
    return "done"


async def blob(bytes: int) -> str:
    """Return text of a given size"""
    return "x" * bytes


TOOLS: list[Callable[..., object]] = [add, echo, sleep, spin, blob]
