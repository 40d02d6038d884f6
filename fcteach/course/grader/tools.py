"""The made-up tools that a graded loop is given.

Each result holds a code made from its argument, which shows whose result the model was sent. None
touches anything real. Lessons 1, 4 and 9 meet them through `fc.grade`.
"""

import zlib
from collections.abc import Callable
from typing import Any

from fcteach.tools.tool import Tool

CONTEXT_TOKENS = 40_000  # one volume of the archive fits, and two do not


def code(argument: object) -> int:
    return zlib.crc32(str(argument).encode()) % 900_000 + 100_000


def make_tools(on_call: Callable[[str, object], None]) -> list[Tool]:
    """`Tool`s are callable like any function, and tell `fc.Agent` which of them only read."""

    def get_weather(city: str) -> str:
        """Get the current weather in a city."""
        on_call("get_weather", city)
        return f"{city}: cloudy, report WX-{code(city)}"

    def find_station(city: str) -> str:
        """Find the code of a city's monitoring station."""
        return f"ST-{code(city)}"

    def read_station(station_code: str) -> str:
        """Get a station's latest reading."""
        return f"Reading RD-{code(station_code)}"

    def get_forecast(city: str) -> dict[str, Any]:
        """Get the forecast for a city."""
        return {"report": code(city), "days": ["晴", "小雨"]}

    def count_visitors(city: str) -> int:
        """Count this month's visitors to a city."""
        return code(city)

    def read_archive(volume: int) -> str:
        """Read one volume of the weather archive."""
        mark = f"Volume AR-{code(volume)}\n"  # at both ends, since a loop may keep either
        return mark + "A dry day, with a light wind from the north.\n" * 1800 + mark

    def get_pollen(city: str) -> str:
        """Get the pollen count in a city."""
        on_call("get_pollen", city)
        raise RuntimeError("the pollen counter is broken")

    def get_tide(city: str) -> str:
        """Get the next high tide in a city."""
        on_call("get_tide", city)
        raise ConnectionError("the tide service is down")

    def book_ticket(city: str) -> str:
        """Book and pay for a train ticket to a city."""
        on_call("book_ticket", city)
        return f"Booked, number BK-{code(city)}"

    reads: list[Callable[..., Any]] = [get_weather, find_station, read_station, get_forecast]
    reads += [count_visitors, read_archive, get_pollen, get_tide]
    return [*(Tool(each, read_only=True) for each in reads), Tool(book_ticket)]
