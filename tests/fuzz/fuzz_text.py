"""Fuzzes the text reader and inference."""

from harness import PROJECT, RECORDED, check, fuzz, mutate_text

LOGS = [*PROJECT.glob("examples/*.log"), *PROJECT.glob("tests/styles/*.log"), *RECORDED.rglob("*.log")]

if __name__ == "__main__":
    fuzz(lambda data: check("train.log", data), (log.read_bytes() for log in LOGS), mutate_text)
