"""Writes the files of a home."""

MODELS = "models:\n  default: {provider: openai, model: m}\n"


def write_home(path, files):
    for name, text in ({"wakeful.yaml": MODELS} | files).items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return path
