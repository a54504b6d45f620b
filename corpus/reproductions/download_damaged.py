import io
import zipfile


def whole_archive() -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("labels.txt", "cat")
    return buffer.getvalue()


def fails() -> None:
    zipfile.ZipFile(io.BytesIO(whole_archive()[:40]))


def fixed() -> None:
    zipfile.ZipFile(io.BytesIO(whole_archive()))
