"""Takes the backups. It is copied to each control plane, so it needs only Python 3.10, and botocore for S3."""


class BackupFailed(Exception):
    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause}\nFix: {fix}")
