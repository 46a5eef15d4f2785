"""Word and Excel files that say nothing of who made them, or when."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

_NO_PROPERTIES = (
    b'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n<cp:coreProperties '
    b'xmlns:cp="http://schemas.openxmlformats.org/package/2006/metadata/core-properties"/>'
)


def without_traces(file: BytesIO) -> bytes:
    """The same archive with empty document properties and one fixed date on all of its members."""
    clean = BytesIO()
    with ZipFile(file) as source, ZipFile(clean, "w") as target:
        for name in source.namelist():
            content = _NO_PROPERTIES if name == "docProps/core.xml" else source.read(name)
            target.writestr(ZipInfo(name), content, ZIP_DEFLATED)
    return clean.getvalue()
