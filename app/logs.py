"""One JSON object per log line, on standard error."""

import logging
from typing import Any

from pythonjsonlogger.core import RESERVED_ATTRS

log = logging.getLogger("ddcf")

for level in (logging.INFO, logging.WARNING, logging.ERROR, logging.CRITICAL):
    logging.addLevelName(level, logging.getLevelName(level).lower())

JSON_LINES = {
    "()": "pythonjsonlogger.orjson.OrjsonFormatter",
    "fmt": ["levelname", "message", "process"],
    "rename_fields": {"levelname": "level", "process": "pid", "exc_info": "traceback"},
    "reserved_attrs": [*RESERVED_ATTRS, "color_message"],
    "timestamp": "time",
}
LOG_CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": JSON_LINES},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"ddcf": {"level": "INFO"}},
}
