"""What column names hint at. A hint counts only where the column's cells agree with it."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from ffbench.core.errors import FFBenchError


def _has(alternatives: str) -> str:
    return f"(.* )?({alternatives})( .*)?"


_STATION = "stations?|sensor|site|monitor|location|device|node|logger|gauge|estaci[oó]n|standort|messstelle|stn|sta"
MEANINGS = {
    "time": _has(r"date|time|datetime|timestamp|\w*datum|\w*zeit\w*|fecha|utc|gmt|epoch|year|month|day|hour|ts|t"),
    "end": _has("to|end|ende|ending|until|stop|bis|fin"),
    "aside": _has(r"(insert|updat|creat|modif|receiv|export|chang|publish|ingest|upload|sun)\w*|max|min|peak|gust"),
    "year": r"year|yr|yy|yyyy|jahr|a[nñ]o|ann[ée]e",
    "month": r"month|mo|mon|mm|monat|mes|mois",
    "day": r"day|dy|dd|tag|d[ií]a|jour",
    "doy": r"doy|day( of( the)? year)?|j(ulian)? ?day|yday|ddd",
    "hour": r"(\w+ )?(hour|hr|hh|stunde|time|hora|heure|hhmm|hrmn)( (of day|ending|utc|gmt|lst|local|\w?[sd]t))?",
    "minute": r"minutes?|min|mn|mi|mm( 2)?",
    "second": r"seconds?|sec|ss",
    "calendar": r"year|month|day|doy|hour|minute|weekday|week|day of \w+",
    "sensor": rf"(\w+ )?({_STATION})( ?(id|name|code|number|no|num|nr|key|aqs))?|id|name",
    "place": _has(rf"{_STATION}|sampling ?point|wmo|icao|well|buoy"),
    "parameter": r"(parameter|param|variable|pollutant|species|measurand|element|metric|quantity)( ?(name|id))?",
    "topic": _has("parameter|variable|pollutant|component|characteristic|measure"),
    "value": r"(\w+ )?(value|val|measurement|result|concentration|reading)",
    "unit": r"(\w+ )?(units?|uom)( of measure(ment)?)?",
    "longitude": _has("longitude?|lon|lng|geolaenge") + r"|(\w+ )?long( (deg\w*|e|east|dd|wgs84))*",
    "latitude": _has("latitude?|lat|geobreite"),
    "x": r"(utm )?(x|easting)( (m|km|ft|utm|coord\w*))*",
    "y": r"(utm )?(y|northing)( (m|km|ft|utm|coord\w*))*",
    "elevation": _has("elevation|elev|altitude?|alt|m?asl") + r"|(stations? ?)?(height|hoehe|höhe|hoogte|z)( m)?",
    "flag": _has(r"\w*flags?|status|qc|qa|qn|qualifiers?|qualit\w+|validity|valid|ind") + r"|q \w+|.+ (q|cd)",
    "label": r"(.* )?(id|code|nr)|(id|code) \D+|poc",
    "record": r"|no|n|index|row|rec(ord)?( \w+)?|seq\w*|line|column \d+|unnamed \d+",
    "angle": _has(r"wd|wdir|\w*wind ?dir\w*|windrichtung|direction|dir|drct|ddd?|heading|azimuth"),
    "radians": _has("rad|radians?"),
    "humidity": _has("rh|humidity|feuchte"),
    "quantity": _has(
        r"pm ?\d*|p[12]|no[2x]?|o3|ozone|so2|co2?|nh3|ch4|voc|aqi|t|t(a|air|max|min|avg)|temp|\w*temperatur\w*|rh|"
        r"humidity|dewp\w*|wind|ws|wd|wsp[dm]|pres|pressure|rain|rainfall|precip\w*|pr|prcp|snow|flow|discharge|level|"
        r"speed|radiation|flux|ph|moisture|salinity|turbidity|conductivity|dioxide|monoxide|oxides?|batt\w*|volt\w*|"
        r"avg|ppb|ppm|μg|ug|mg"
    ),
}
UNIT_LIKE = re.compile(r"(?i)\S*[%°/µμ³²]\S*|[(\[].*[)\]]|deg\w*|-|[cfkmv]|[cmk]m|[hk]?pa|mbar|pp[bmt]|psu|ts|rn|utc")


@lru_cache(2**16)
def words(name: str) -> str:
    """A name in lower-case words, so that ``Monitor ID``, ``monitor_id`` and ``monitorId`` are one."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-zD])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def identity(name: object) -> str:
    """What is left of a name without its letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def means(name: str, *meanings: str) -> bool:
    return any(re.fullmatch(MEANINGS[meaning], words(name)) for meaning in meanings)


def first_meaning(names: Iterable[str], meaning: str) -> str | None:
    return next((name for name in names if means(name, meaning)), None)


def _bare(name: str) -> str:
    return words(re.sub(r"\s*[(\[].*", "", name))


def is_called(name: str, wanted: str) -> bool:
    return words(wanted) in (words(name), _bare(name))


def pick(wanted: str, names: Iterable[str], flag: str) -> str:
    """The one of ``names`` that the user means, in any letter case, and with or without a unit in brackets."""
    names = list(names)
    for form in (str, identity, words, _bare):
        found = [name for name in names if form(name) == form(wanted)]
        if len(found) == 1:
            return found[0]
    close = difflib.get_close_matches(wanted, names, 6, cutoff=0)
    raise FFBenchError(f"{flag} names '{wanted}', which the data do not have; choose from {listing(close)}.")


def unit_of(name: str) -> str:
    """The unit in the brackets that end a column's name, or after its last comma."""
    found = re.search(r"[(\[]([^\[\]]+)[)\]]$|, ([^,\s]+)$", name)
    return (found[1] or found[2]).strip() if found else ""


def listing(names: Iterable[object], most: int = 6) -> str:
    texts = [" ".join(str(name).split())[:40] for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")
