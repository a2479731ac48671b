"""Learning curves for TensorBoard, which is an optional extra."""

from pathlib import Path

try:
    from torch.utils.tensorboard import SummaryWriter
except ImportError:
    raise ModuleNotFoundError(
        "TensorBoard is not installed: run `pip install tensorboard`, or set tensorboard=false."
    ) from None


def log_epoch(checkpoint: Path, metric: str, row: dict[str, float]) -> None:
    """Add a row of history to the logs of the run that keeps this checkpoint."""
    epoch = int(row["epoch"])
    folder = checkpoint.parents[1] / "tensorboard" / checkpoint.stem
    # A resumed run repeats its last epochs, and `purge_step` hides their first record.
    with SummaryWriter(str(folder), purge_step=epoch) as writer:
        writer.add_scalar("loss", row["loss"], epoch)
        writer.add_scalar(f"valid/{metric}", row["valid"], epoch)
