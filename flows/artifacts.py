"""What a run shows in Prefect's UI beside its logs."""

from prefect.artifacts import create_table_artifact

from nightreel.warehouse.leaderboard import leaderboard
from nightreel.warehouse.records import RunRecord


def attach_leaderboard(record: RunRecord) -> None:
    if rows := leaderboard(record):
        verdict = f"Serving {record.served_model}. {record.reason}" if record.served_model else None
        create_table_artifact(rows, key="leaderboard", description=verdict)
