"""The HTML report, and the summary that a notebook shows of a model.

`words`, `senses`, `arrivals`, `groups` and `overview` gather what to show, and `screen` keeps rare
words out of it. `charts` lays it out, and `page` fills the templates.
"""

from fastdbe.report.page import model_summary, write_report

__all__ = ["model_summary", "write_report"]
