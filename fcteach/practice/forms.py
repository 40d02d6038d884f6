"""Values that have a form, such as numbers, dates and codes: how to find and to convert them.

The model has no clock, so it knows today and the year only if the conversation gives them. No
lesson teaches it.
"""

import re
from contextlib import suppress
from datetime import date, timedelta
from typing import Any, NamedTuple

from fcteach.practice.offered import Parameter
from fcteach.practice.words import HAN, MEASURES, NUMERAL, WORDS, Word, any_of, is_chinese

MONTHS = "january february march april may june july august september october november december"
MONTH = f"(?:{any_of([*MONTHS.split(), *(month[:3] for month in MONTHS.split())])})"
COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
DIGITS = dict(zip("零一二三四五六七八九两", [*range(10), 2], strict=True))
SCALES = {"十": 10, "百": 100, "千": 1000, "k": 1000, "万": 10_000, "million": 1_000_000}
COUNTED = any_of(MEASURES) + "|分钟|小时|公[里斤]|[美欧日]元|以[内下上]|左右|[加减乘除]"
DAYS_AHEAD: dict[str, int] = WORDS["days_ahead"]
YEAR = re.compile(rf"(?i)20\d\d(?=[-/]\d| ?年)|(^|\b(in|is|year|it's|{MONTH}( \w+)?,?) )20\d\d\b")


def alone(pattern: str) -> str:
    """Like \\b on both sides, which fails next to Chinese."""
    return rf"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])"


def any_known(*lines: str) -> str:
    words = " ".join(lines).split()
    return f"{alone(any_of(filter(str.isascii, words)))}|{any_of(filter(is_chinese, words))}"


# In order: an earlier kind takes its text away from the later ones. Group 1, if any, is the value.
FORMS = {
    "quoted": r"""(?:["“「《‘`]|(?<![a-z0-9])')(.+?)(?:["”」》`]|['’](?![a-z0-9]))""",
    "text": r"(?:\b(?:saying|that says|to say|remind me to|because)\b|(?:内容|原因)[是为]"
    r"|因为|提醒我|(?<![小听来])说(?!明)|：|:(?= ))[:：,， ]*(\S.*?)[.。]?$",
    "email": r"[a-z0-9][a-z0-9._+-]{0,63}@[a-z0-9-]+(?:\.[a-z0-9-]+)+",
    "url": rf"https?://[^\s,，。{HAN}]*[a-z0-9/]",
    "path": r"(?<![a-z0-9_./~-])[a-z0-9_./~-]*[a-z0-9]\.[a-z]{2,4}(?![a-z])",
    "date": alone(
        rf"\d{{4}}[-/]\d\d?[-/]\d\d?|{MONTH} \d\d?(?:st|nd|rd|th)?(?:,? \d{{4}})?"
        rf"|\d\d?(?:st|nd|rd|th)? (?:of )?{MONTH}(?:,? \d{{4}})?|(?:next|this) week(?:end)?"
        r"|(?:next |this )?(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    )
    + rf"|{any_known(*DAYS_AHEAD)}|(?:\d{{4}} ?年 ?)?\d\d? ?月 ?\d\d? ?[日号]"
    + r"|[下本这]?(?:周|星期)[一二三四五六日末]|下周",
    "time": alone(r"\d\d?(?::\d\d)? ?[ap]m|\d\d?:\d\d|noon")
    + rf"|(?:[上下中]午|[早晚]上|(?!一点))(?:\d\d?|{NUMERAL}{{1,3}})点(?:半|\d\d?分?)?",
    "expression": r"(?:sqrt|[-(])*\d[\d.) ]*(?:[-+*/^%×÷]+[ (]*\d[\d.) ]*)+(?<![ .])",
    "currency": any_known(*WORDS["currency"].values()) + "|" + alone("(?-i:[A-Z]{3})"),
    "language": any_known(*WORDS["language"].values()),
    "place": rf"(?:{any_known(*WORDS['places'])})(?! (?-i:[A-Z][a-z]))",
    "code": alone(r"\d*[a-z]+(?:[-_][a-z]+)*[-_]?\d[a-z0-9]*(?:[-_][a-z0-9]+)*|\d+(?:[-.]\d+){2,}"),
    "number": r"(?<![\d.])(?<![a-z]\^)-?\d+(?:,\d{3})*(?:\.\d+)?(?: ?(?:[万千]|k\b|million))?"
    + rf"|{alone(any_of(COUNTING.split()))}|(?!一个){NUMERAL}+(?={COUNTED})"
    + rf"|{NUMERAL}+[十百千万]{NUMERAL}*|(?<=[加减乘以]){NUMERAL}+",
}
PATTERNS = {kind: re.compile(form, re.IGNORECASE) for kind, form in FORMS.items()}


class Calendar(NamedTuple):
    today: date | None = None
    year: int | None = None


NO_DATE = Calendar()


def read_calendar(system: str, questions: list[str]) -> Calendar:
    """Today, if the system message gives it, and the year that was named last."""
    years = [int(year[0][-4:]) for text in [system, *questions] for year in YEAR.finditer(text)]
    today = None
    if stated := re.search(r"20\d\d-\d\d-\d\d", system):
        with suppress(ValueError):
            today = date.fromisoformat(stated[0])
    return Calendar(today, years[-1] if years else None)


def converted(mention: Word, parameter: Parameter, question: str, calendar: Calendar) -> Any:
    """A mention as the parameter wants it, or None for a date that is not settled."""
    if parameter.kind == "number":
        return number(mention.text)
    if mention.kind in ("currency", "language"):  # USD for "dollars", French for 法语
        spelled, table = mention.text.lower().replace(" ", "_"), WORDS[mention.kind]
        return next((name for name in table if spelled in table[name].split()), mention.text)
    if mention.kind != "date":
        return clock_time(mention.text) if mention.kind == "time" else mention.text
    form = f"{parameter.schema.get('format')} {parameter.schema.get('description')}"
    day = iso_date(mention.text, calendar)
    if day and form.startswith("date-time"):
        time = PATTERNS["time"].search(question)
        return f"{day}T{clock_time(time[0] if time else '0')}:00"
    # "Friday" will do as it is, unless the schema wants a date. "March 5" lacks its year.
    is_unfit = re.search("^date|YYYY|ISO", form) or re.search(r"\d", mention.text)
    return day or (None if is_unfit else mention.text)


def iso_date(text: str, calendar: Calendar) -> str | None:
    """The date as YYYY-MM-DD, if the text and the calendar settle it."""
    text = text.lower()
    if text in DAYS_AHEAD:
        return str(calendar.today + timedelta(DAYS_AHEAD[text])) if calendar.today else None
    numbers = [int(each) for each in re.findall(r"\d+", text)]
    year = next((each for each in numbers if each > 99), calendar.year)
    months = [index for index, month in enumerate(MONTHS.split(), 1) if month[:3] in text]
    rest = [*months, *(each for each in numbers if each < 100)]
    return f"{year}-{rest[0]:02}-{rest[1]:02}" if year and len(rest) == 2 else None


def number(text: str) -> int | float:
    """2,000 and 2k, two, 两千 and 1.5万."""
    text = text.lower().replace(",", "")
    if text in COUNTING.split():
        return COUNTING.split().index(text)
    if text.isdecimal():
        return int(text)
    total, digits, scale = 0.0, 0.0, 10
    for part in re.findall(r"-?[\d.]+|million|\S", text):
        if part in SCALES:
            scale = SCALES[part]
            total = (total + digits) * scale if part == "万" else total + (digits or 1) * scale
            digits = 0
        else:
            scale = 10 if part == "零" else scale
            digits = DIGITS[part] if part in DIGITS else float(part)
    total += digits * (scale // 10)  # a last digit is one place down: 两千五 is 2,500
    return int(total) if total.is_integer() else total


def clock_time(text: str) -> str:
    """The time as HH:MM."""
    text = text.lower().replace("noon", "12").replace("半", "30")
    hour, minute, *_ = [*map(number, re.findall(rf"\d+|{NUMERAL}+", text)), 0]
    if re.search("am|pm|下午|晚上", text):
        hour = hour % 12 + (0 if "am" in text else 12)
    return f"{hour:02}:{minute:02}"
