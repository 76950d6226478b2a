"""Copying what would be read from an S3 bucket, so that it is then read like any folder."""

from pathlib import Path, PurePosixPath

import pyarrow as pa
from pyarrow import fs

from nightreel.tasks.config.input import Input
from nightreel.tasks.ingest.files import check_size
from nightreel.tasks.ingest.folders import worth_downloading
from nightreel.warehouse.errors import NightreelError


def is_bucket(source: object) -> bool:
    return str(source).lower().startswith("s3://")


def download(url: str, folder: Path, input: Input) -> Path:
    """The local copy of an object, or of the objects under a prefix."""
    try:
        bucket, root = fs.FileSystem.from_uri(url)
        found = bucket.get_file_info(root)
        if found.type == fs.FileType.NotFound:
            raise NightreelError(f"There is nothing at {url}.")
        if found.is_file:
            objects = wanted = {PurePosixPath(found.base_name): found}
        else:
            listed = bucket.get_file_info(fs.FileSelector(root, recursive=True))
            attribute_files = {
                f"{given}".partition("://")[2] for given in (input.items, input.users)
            }
            objects = {
                PurePosixPath(file.path).relative_to(root): file
                for file in listed
                if file.is_file
                and file.path not in attribute_files
                and ".." not in PurePosixPath(file.path).parts
            }
            wanted = {name: objects[name] for name in worth_downloading(list(objects), input)}
        check_size(url, sum(file.size for file in wanted.values()), input.max_gigabytes)
        folder.mkdir(parents=True, exist_ok=True)
        # Hadoop marks a folder with an empty object of the same name.
        folders = {parent for name in objects for parent in name.parents}
        for name in objects.keys() - folders:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).touch()  # so that one which is not read is reported, as in any folder
            if name in wanted:
                fs.copy_files(wanted[name].path, str(folder / name), bucket, fs.LocalFileSystem())
    except (OSError, pa.ArrowException) as error:
        raise NightreelError(f"Could not read {url} ({error}).") from None
    return folder / found.base_name if found.is_file else folder
