"""Names for a data set's files that say nothing of where the set is kept."""

from pathlib import PurePath


class FileNames:
    def __init__(self, paths: list[str]) -> None:
        self._paths = paths
        self._folders = {PurePath(path).parent for path in paths}

    def short(self, path: str) -> str:
        """The file's name, after its folder's where that is needed to tell pictures apart."""
        file = PurePath(path)
        has_folder = len(self._folders) > 1 and file.parent in self._folders and file.parent.name
        return f"{file.parent.name}/{file.name}" if has_folder else file.name

    def within(self, text: str) -> str:
        """The text with every picture's path in it shortened."""
        for path in self._paths:
            if path in text:
                text = text.replace(path, self.short(path))
        return text
