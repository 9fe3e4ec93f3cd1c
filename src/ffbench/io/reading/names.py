"""What column names mean."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

from ffbench.core.errors import FFBenchError

_STATION = "(stations?|sensor|site|monitor|location|device|node|logger|gauge|estacion|standort|messstelle|stn)"
MEANINGS = {
    "time": r"(.* )?(date|time|datetime|timestamp|datum|zeit\w*|fecha|utc|gmt|epoch|year|month|day|hour|ts|t)( .*)?",
    "end": r"(.* )?(to|end|ende|until|stop|bis)( .*)?",
    "year": r"year|yr|yy|yyyy|jahr",
    "month": r"month|mo|mon|mm|monat",
    "day": r"day|dy|dd|tag",
    "hour": r"hour|hr|hh|stunde|time|hora",
    "minute": r"minutes?|mn|mi",
    "second": r"seconds?|sec|ss",
    "sensor": rf"(\w+ )?{_STATION}( ?(id|name|code|number|no|num|nr|key|aqs))?|id|name",
    "parameter": r"(parameter|param|variable|pollutant|species|measurand|element|metric|quantity)( ?(name|id))?",
    "value": r"(\w+ )?(value|val|measurement|result|concentration|reading)",
    "unit": r"(\w+ )?(units?|uom)( of measure(ment)?)?",
    "longitude": r"(\w+ )?(longitude|lon|long|lng|geolaenge)( (deg\w*|e|east|dd|wgs84))*",
    "latitude": r"(\w+ )?(latitude|lat|geobreite)( (deg\w*|n|north|dd|wgs84))*",
    "x": r"(utm )?(x|easting)( (m|km|ft|utm|coord\w*))*",
    "y": r"(utm )?(y|northing)( (m|km|ft|utm|coord\w*))*",
    "flag": r"(.* )?(flags?|status|qc|qa|qn|qualifier|qualitaets|validity|valid|ind)( .*)?|quality",
    "label": r"(.* )?(id|code|elevation|elev|altitude|alt)( .*)?|poc|weekday|week",
    "elevation": r"(\w+ )?(elevation|elev|altitude|alt|height|\w*hoehe|höhe|hoogte|altitud|z|m?asl)( .*)?",
    "angle": r"(.* )?(wd|wdir|wind ?dir\w*|wind from direction|windrichtung|direction|drct)( .*)?",
    "humidity": r"(.* )?(rh|humidity|feuchte)( .*)?",
    "quantity": (
        r"(.* )?(pm ?\d*|p[12]|no[2x]?|o3|ozone|so2|co2?|nh3|ch4|voc|aqi|t|temp|\w*temperatur\w*|rh|humidity|dewp\w*|"
        r"wind|ws|wd|wspm|pres|pressure|rain|rainfall|precip\w*|pr|snow|flow|discharge|level|speed|radiation|ph|"
        r"moisture|turbidity|conductivity|dioxide|monoxide|oxides?|value|ppb|ppm|μg|ug|mg)( .*)?"
    ),
}


def words(name: object) -> str:
    """A name in lower-case words, so that ``Monitor ID``, ``monitor_id`` and ``monitorId`` are one."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-zD])", " ", unicodedata.normalize("NFKC", str(name)))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def identity(name: object) -> str:
    """What is left of a name without its letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def means(name: object, *meanings: str) -> bool:
    return any(re.fullmatch(MEANINGS[meaning], words(name)) for meaning in meanings)


def first_meaning(names: Iterable[str], meaning: str) -> str | None:
    return next((name for name in names if means(name, meaning)), None)


def pick(wanted: str, names: Iterable[str], flag: str) -> str:
    """The one of ``names`` that the user means, in any letter case, and with or without a unit in brackets."""
    names = list(names)
    for form in (str, identity, words, lambda name: words(re.sub(r"\s*[(\[].*", "", name))):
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
