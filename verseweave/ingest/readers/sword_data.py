"""The data files of a SWORD Bible: an index with one slot per verse, and the text it points to.

pysword supplies each versification's slots and the cipher. Its reader is not used, because it
decompresses a whole book for each verse, returns no text for a damaged block, and loses bridges.
"""

import bz2
import lzma
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from verseweave.errors import InputError
from verseweave.fileio.inputs import MAX_FILE_BYTES, InputFile
from verseweave.schemas.refs import encode_verse_key, parse_book

# The `struct` format of each driver's index record: block number (compressed drivers only), offset
# and length.
INDEX_RECORD_FORMATS = {"ztext": "<IIH", "ztext4": "<III", "rawtext": "<IH", "rawtext4": "<II"}
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "zip": zlib.decompressobj,
    "bzip2": bz2.BZ2Decompressor,
    "xz": lzma.LZMADecompressor,
}

Slot = tuple[int, tuple[int, ...], bytes]
"""A verse's key, its index record, and its bytes. The verses of a bridge share a record."""


@dataclass
class SwordModule:
    """One Bible module: its `.conf` file, and the settings in it by lower-case name."""

    file: InputFile
    settings: Mapping[str, str]
    _remaining_bytes: int = MAX_FILE_BYTES

    def iter_slots(self) -> Iterator[Slot]:
        """Yield the non-empty slots. Verse 0 is the text that precedes a chapter's first verse."""
        from pysword.canons import canons

        scheme = self.settings.get("versification", "KJV")
        if scheme.lower() not in canons:
            raise InputError(f"{self.file}: the versification {scheme[:40]!r} is not supported.")
        files = self._list_data_files()
        if not any(name.startswith(("ot", "nt")) for name in files):
            raise InputError(f"{self.file}: found no text at its DataPath. Is the module whole?")
        for testament in ("ot", "nt"):
            if any(name.partition(".")[0] == testament for name in files):
                yield from self._read_testament(files, testament, canons[scheme.lower()][testament])

    def _list_data_files(self) -> dict[str, InputFile]:
        path = PurePosixPath(self.settings.get("datapath", "").replace("\\", "/").lstrip("/"))
        if ".." in path.parts or not str(path).isprintable():
            raise InputError(f"{self.file}: its DataPath leads out of the module.")
        try:
            return {
                data_file.name.lower(): data_file
                for data_file in self.file.list_nearby_files(f"../{path}")
            }
        except OSError as error:
            raise InputError(f"{self.file}: its DataPath cannot be read: {error}.") from None

    def _read_testament(
        self, files: dict[str, InputFile], testament: str, books: list[Any]
    ) -> Iterator[Slot]:
        def read_data_file(extension: str) -> bytes:
            if testament + extension not in files:
                raise InputError(f"{self.file}: the module lacks its file {testament}{extension}.")
            return files[testament + extension].read_bytes()

        driver = self.settings["moddrv"].lower()
        if driver.startswith("z"):
            block_type = self.settings.get("blocktype", "chapter")[:1].lower()
            index_bytes = read_data_file(f".{block_type}zv")
            read_block = self._make_block_reader(
                read_data_file(f".{block_type}zs"), read_data_file(f".{block_type}zz")
            )
        else:
            index_bytes, text = read_data_file(".vss"), read_data_file("")
        keys, record_size = _list_slot_keys(books), struct.calcsize(INDEX_RECORD_FORMATS[driver])
        if len(index_bytes) % record_size or any(index_bytes[len(keys) * record_size :]):
            raise InputError(f"{self.file}: the {testament} index does not fit its versification.")
        for key, record in zip(
            keys, struct.iter_unpack(INDEX_RECORD_FORMATS[driver], index_bytes), strict=False
        ):
            start, length = record[-2:]
            if key and length:
                verse_bytes = (read_block(record[0]) if len(record) == 3 else text)[
                    start : start + length
                ]
                if len(verse_bytes) < length:
                    raise InputError(f"{self.file}: the {testament} text is damaged or cut short.")
                self._consume_bytes(length // 2)
                yield (
                    key,
                    record,
                    verse_bytes if len(record) == 3 else self._decrypt_bytes(verse_bytes),
                )

    def _make_block_reader(
        self, block_index: bytes, compressed_bytes: bytes
    ) -> Callable[[int], bytes]:
        compression = self.settings.get("compresstype", "LZSS")
        if compression.lower() not in _DECOMPRESSORS:
            raise InputError(
                f"{self.file}: {compression[:40]} compression is not supported. "
                "Convert the module with SWORD's mod2osis."
            )
        block_cache: dict[int, bytes] = {}

        def read_block(block_number: int) -> bytes:
            if block_number not in block_cache:
                decompressor = _DECOMPRESSORS[compression.lower()]()
                try:
                    start, length, _ = struct.unpack_from("<III", block_index, 12 * block_number)
                    block_bytes = self._decrypt_bytes(compressed_bytes[start : start + length])
                    block_cache[block_number] = decompressor.decompress(
                        block_bytes, self._remaining_bytes + 1
                    )
                    if (
                        not decompressor.eof
                        and len(block_cache[block_number]) <= self._remaining_bytes
                    ):
                        raise EOFError("it is cut short")
                except (struct.error, zlib.error, lzma.LZMAError, OSError, EOFError) as error:
                    hint = " Check its CipherKey." * ("cipherkey" in self.settings)
                    raise InputError(f"{self.file}: a block is damaged: {error}.{hint}") from None
                self._consume_bytes(len(block_cache[block_number]) + length)
            return block_cache[block_number]

        return read_block

    def _consume_bytes(self, byte_count: int) -> None:
        self._remaining_bytes -= byte_count
        if self._remaining_bytes < 0:
            raise InputError(f"{self.file}: expands past the limit of {MAX_FILE_BYTES >> 20} MB.")

    def _decrypt_bytes(self, content: bytes) -> bytes:
        cipher_key = self.settings.get("cipherkey")
        if cipher_key is None:
            return content
        if not cipher_key or not cipher_key.isascii():
            raise InputError(f"{self.file}: the module is locked. Put its key after CipherKey=.")
        from pysword.sapphire import Sapphire

        return bytes(Sapphire(cipher_key).decrypt_bytes(content))


def _list_slot_keys(books: list[Any]) -> list[int]:
    """Return each slot's verse key, or 0 for the heading of the module, testament or a book."""
    keys = [0, 0]
    for _, code, _, verse_counts in books:
        keys.append(0)
        for chapter, verse_count in enumerate(verse_counts, start=1):
            chapter_key = encode_verse_key(parse_book(code), chapter, 0)
            keys += range(chapter_key, chapter_key + verse_count + 1)
    return keys
