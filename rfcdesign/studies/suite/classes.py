"""The table of the suite's classes. Any change to a class's values needs a new `VERSION`.

To add classes, write a module with a tuple of `SuiteClass`, and enter it in `_ON_REQUEST`.
"""

from rfcdesign.studies.suite.mixed_integer import MIXED_INTEGER
from rfcdesign.studies.suite.realistic import REALISTIC
from rfcdesign.studies.suite.standard import STANDARD
from rfcdesign.studies.suite.systems import SYSTEMS

VERSION = 3

_DEFAULT = (*STANDARD, *REALISTIC)
# Not every optimiser can run these, so they come only when a class or its feature is named.
_ON_REQUEST = (*MIXED_INTEGER, *SYSTEMS)

CLASSES = {entry.name: entry for entry in (*_DEFAULT, *_ON_REQUEST)}
DEFAULT_CLASSES = tuple(entry.name for entry in _DEFAULT)
