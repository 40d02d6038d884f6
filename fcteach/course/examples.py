"""The example tools of the lessons and of `fcteach ask`. All their data is made up.

Each value comes from a hash, so it is the same on every run and no model can guess it: an answer
that holds a station code proves that the tool's result arrived. Nothing is really booked. Lesson 1
first imports them.
"""

import hashlib
import re

from fcteach.tools.errors import ToolError
from fcteach.tools.tool import tool

SKIES = ("sunny", "cloudy", "overcast", "light rain", "windy", "foggy")


def made_up(topic: str, subject: str, limit: int) -> int:
    """A number below `limit` that depends only on the topic and the subject."""
    if not subject.strip():
        raise ToolError("A name is empty.", then="ask_user")
    digest = hashlib.sha256(ascii([topic, subject.strip().casefold()]).encode()).hexdigest()
    return int(digest, 16) % limit


@tool(read_only=True)
def get_weather(city: str) -> str:
    """Get the current weather in a city: sky and temperature. The data is made up.

    Args:
        city: The city's name in any language, for example "Tianjin".
    """
    sky, degrees = SKIES[made_up("sky", city, len(SKIES))], made_up("heat", city, 30) + 2
    return f"{city}: {sky}, {degrees}°C (made-up report WX-{made_up('report', city, 9000) + 1000})"


@tool(read_only=True)
def get_uv_index(city: str) -> str:
    """Get today's UV index for a city, from 0 (safe) to 11 (extreme sun). The data is made up.

    Args:
        city: The city's name in any language, for example "Tianjin".
    """
    report = made_up("uv report", city, 9000) + 1000
    return f"{city}: UV index {made_up('uv', city, 12)} (made-up report UV-{report})"


@tool(read_only=True)
def find_station(city: str) -> dict[str, str]:
    """Find the code of the monitoring station that serves a city. The data is made up.

    Args:
        city: The city's name in any language, for example "Tianjin".
    """
    return {"city": city, "station_code": f"ST-{made_up('station', city, 9000) + 1000}"}


@tool(read_only=True)
def read_station(station_code: str) -> dict[str, str | int]:
    """Read a station's latest measurements: air quality and humidity. The data is made up.

    Args:
        station_code: A code returned by find_station, for example "ST-1234".
    """
    if not re.fullmatch(r"ST-\d{4}", station_code):
        raise ToolError(
            f"There is no station {station_code!r}. Get the code from find_station first.",
            then="fix_arguments",
        )
    return {
        "station_code": station_code,
        "air_quality_index": made_up("air", station_code, 180) + 15,
        "humidity_percent": made_up("humidity", station_code, 70) + 20,
    }


@tool
def book_ticket(city: str, seats: int = 1) -> str:
    """Book a train ticket to a city and return the booking number. The booking is made up.

    Args:
        city: The destination, for example "Dalian".
        seats: How many tickets to book, from 1 to 9.
    """
    if not 1 <= seats <= 9:
        raise ToolError("One booking holds 1 to 9 seats.", then="ask_user")
    number = made_up(f"booking of {seats}", city, 900_000) + 100_000
    return f"Booked {seats} seat(s) to {city} (made-up booking number BK-{number})"


TOOLS = [get_weather, get_uv_index, find_station, read_station, book_ticket]
