from .archive import FORMAT_VERSION as FORMAT_VERSION
from .files import load as load
from .files import read_metadata as read_metadata
from .files import read_notes as read_notes
from .files import save as save
