"""`virgule replay`"""

import sys
from contextlib import ExitStack
from pathlib import Path

import click

from virgule.cli.evaluation_options import (
    force_option,
    json_option,
    print_json,
    progress,
    range_options,
    source_from,
    tell,
)
from virgule.cli.failure import write_out
from virgule.cli.kafka_options import optional_cluster_options
from virgule.cli.options import FILE, INPUT, RestoreOptions, encoding_option, restoring_options
from virgule.cli.sources import files_read
from virgule.errors import SettingsError
from virgule.kafka.cluster import Cluster
from virgule.kafka.history import Range
from virgule.storage import Outputs
from virgule.wire import dump_json, update_to_json


@click.command()
@click.argument("file", type=INPUT, required=False)
@range_options
@click.option("--output", "-o", type=FILE, help="For the updates.  [default: standard output, unless --json]")
@click.option("--save", type=FILE, help="Keep the range, and what went on air, in this file.")
@click.option("--corrected", "corrects", is_flag=True, help="Make corrections in place, and not as on air.")
@force_option
@json_option
@encoding_option
@restoring_options("live")
@optional_cluster_options
def command(
    file: Path | None,
    chosen: Range,
    output: Path | None,
    save: Path | None,
    corrects: bool,
    force: bool,
    as_json: bool,
    encoding: str | None,
    restoring: RestoreOptions,
    cluster: Cluster | None,
) -> None:
    """Run FILE, or with --broker a range of the hypotheses topic, through the model, and write the updates.

    FILE is a saved range, hypotheses or any recording. Each place where the text is not what went on air
    is reported on standard error, with its cause. Nothing is written to Kafka, and no group is joined.
    """
    from virgule.captions.corrections import corrected
    from virgule.replay.replay import replay
    from virgule.replay.report import ReplayReport
    from virgule.replay.saved import saving
    from virgule.replay.sources import TopicSource

    source = source_from(file, cluster, chosen, restoring, encoding)
    if save and file:
        raise SettingsError("--save keeps a range of a topic; give --broker in place of a file")
    outputs = Outputs(files_read(restoring.profiles, but=("output", "save")), force=force)
    outputs.check(output, save)
    configs = restoring.load()
    report = ReplayReport(configs, tell)
    with progress("Replaying") as show, ExitStack() as stack:
        events = source.events(show)
        if save and isinstance(source, TopicSource):
            events = saving(source.events(show), stack.enter_context(outputs.writing(save)))
        updates = report.updates(replay(events, configs))
        updates = corrected(updates) if corrects else updates
        lines = (dump_json(update_to_json(update)) + b"\n" for update in updates if output or not as_json)
        if output:
            stack.enter_context(outputs.writing(output)).writelines(lines)
        else:
            write_out(lines)
    report.close()
    if as_json:
        print_json(report.to_json() | {"source": source.about()})
    sys.exit(int(report.refused > 0))
