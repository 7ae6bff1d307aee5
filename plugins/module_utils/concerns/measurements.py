"""The variables of measure.yml, and the measurements that are stored on the host."""

from __future__ import annotations

from ..base import values
from ..base.common import NONE
from ..core.concern import Concern
from ..core.variable import Variable
from ..model.facts import Facts, Named
from ..model.measurement import Measurements
from ..store import measurements as store
from ..system.host import Host

MEASURE_LABEL: Variable[str] = Variable(
    "measure_label",
    values.Choice("auto", *store.LABELS),
    "auto",
    "Store the measurement as before or after. auto is after once the planned cores are isolated.",
    ("measure",),
    setting=False,
    of_the_run=True,
)
MEASURE_SECONDS: Variable[int] = Variable(
    "measure_seconds",
    values.integer(1, store.MAX_SECONDS),
    10,
    "How long to count, and how long the tool runs.",
    ("measure",),
    setting=False,
    of_the_run=True,
)
MEASURE_LOAD: Variable[bool] = Variable(
    "measure_load",
    values.boolean,
    True,
    "Keep the host busy with ordinary processes while measuring.",
    ("measure",),
    setting=False,
    of_the_run=True,
)
MEASURE_BUSY: Variable[bool] = Variable(
    "measure_busy",
    values.boolean,
    False,
    "Spin on each isolated core while counting, as a poll loop does.",
    ("measure",),
    setting=False,
    of_the_run=True,
)
MEASURE_TOOL: Variable[str] = Variable(
    "measure_tool",
    values.Choice("auto", *store.TOOLS, NONE),
    "auto",
    "The latency tool from rt-tests: cyclictest, oslat or none. auto is cyclictest where it is installed.",
    ("measure",),
    setting=False,
    when_off=NONE,
    of_the_run=True,
)
VARIABLES = (
    MEASURE_LABEL,
    MEASURE_SECONDS,
    MEASURE_LOAD,
    MEASURE_BUSY,
    MEASURE_TOOL,
)


def read(host: Host, facts: Facts, named: Named) -> Measurements:
    """The stored results of `hosttune measure`."""
    return store.load(host)


CONCERN = Concern("measurements", variables=VARIABLES, read=read)
