"""Runs a campaign's steps, has their evidence judged, and writes the report."""

from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from masklab import cluster, progress
from masklab.assess.overlay import with_simulated_t
from masklab.assess.results import TvlaResult, Walk
from masklab.assess.run_tvla import TvlaRequest, tested, tvla_of
from masklab.attacks.disclosure import disclosure
from masklab.attacks.results import CpaResult, Disclosure
from masklab.attacks.run_attacks import CpaRequest, cpa_of
from masklab.campaign import costs, folder, judging, steps
from masklab.campaign.capture import capture
from masklab.campaign.config import Config
from masklab.campaign.steps import Step
from masklab.campaign.walk import Routes
from masklab.errors import InputError
from masklab.files import exclusive, write_atomically
from masklab.options import CaptureOptions
from masklab.reporting import Control, Report, Run, write
from masklab.traces.live import NO_PYTHON_ON_WORKERS, LiveCapture
from masklab.traces.plan import fresh_seed

#: These options say what to capture. An analysis has others of the same names.
OF_CAPTURE = dict.fromkeys(("target", "region", "key"))


def run(config: Config, out: Path | None, scheduler: str | None = None) -> Report:
    routes = Routes()
    rehearsal = steps.plan(config, 0, routes)
    if scheduler and any(
        step.request.keep_traces or step.request.bench != "emulator" for step in rehearsal
    ):
        raise InputError(
            "A cluster's workers emulate, and send back no traces. Drop the scheduler, or use "
            "the emulator without keep_traces, exclude, clean and engine."
        )
    if scheduler and any(step.request.resolved_target.needs_python for step in rehearsal):
        raise InputError(NO_PYTHON_ON_WORKERS)
    # What is captured, and not how it is analysed: kept traces can be looked at anew.
    contents: dict[str, object] = {
        "captures": [
            step.request.model_dump(mode="json", exclude_defaults=True, exclude={"seed"})
            for step in rehearsal
        ],
        "seeds": [run.seed for run in config.runs],
        "firmware": [steps.rehearse(step) for step in rehearsal],
    }
    if any(run.separate_seeds for run in config.runs):
        contents["separate_seeds"] = [step.request.seed for step in rehearsal]
    if counted := costs.rehearse(config):
        contents["costs"] = counted
    out = folder.choose(out, config.stem, contents)
    with cluster.connected(scheduler), exclusive(out / folder.MANIFEST):
        seed = folder.claim(out, contents, fresh_seed)
        runs: dict[str, Run] = {}
        controls = []
        for index, step in enumerate(steps.plan(config, seed, routes), start=1):
            path = out / "data" / f"{step.file_stem(index)}.h5"
            if step.role == steps.CPA:
                runs[step.run] = replace(runs[step.run], cpa=_attack(step, path))
            elif step.role == steps.TVLA:
                runs[step.run] = _with_test(runs.get(step.run), step, path, config)
            else:
                must_leak = step.role != steps.SAME_INPUT
                controls.append(Control(step.role, step.run, must_leak, _test(step, path)))
                if not controls[-1].passed:
                    progress.console.print(f"Warning: {controls[-1].failure}.")
        judged = judging.judged(config, runs, controls)
        report = Report(config.title, out, judged, controls, costs.count(config), config.notes)
        write(report, replace=True)
    return report


def _with_test(so_far: Run | None, step: Step, path: Path, config: Config) -> Run:
    """Starts a run with its test, or adds the next step of its walk."""
    result, series = _test(step, path), steps.series_name(step.options, config.swept)
    run = so_far or Run(step.run, result, None, series, _disclosure(step, path))
    if not step.options.plants_shares:
        return run
    earlier = run.walk.steps if run.walk else {}
    walk = Walk(earlier | {step.request.region: result}, step.coverage or result.coverage)
    return replace(run, tvla=walk.worst_step, walk=walk)


def _test(step: Step, path: Path) -> TvlaResult:
    capture(path, step.request, judge=False)
    if step.role != steps.TVLA:
        return tested(
            path, TvlaRequest.within(step.request, clean=step.options.clean, **OF_CAPTURE)
        )
    result = tvla_of(path, TvlaRequest.within(step.options, alpha=step.alpha, **OF_CAPTURE))
    return with_simulated_t(result) if step.options.overlay else result


def _attack(step: Step, path: Path) -> CpaResult:
    request = CpaRequest.within(
        step.options, order=step.options.cpa_order, exclude=None, region=None, key=None
    )
    # Emulated traces can be made again; measured ones are worth their disk space.
    if not step.request.keep_traces and step.options.bench == "emulator":
        with LiveCapture(CaptureOptions.within(step.request)) as live:
            return cpa_of(live, request)
    capture(path, step.request.model_copy(update={"keep_traces": True}))
    return cpa_of(path, request)


def _disclosure(step: Step, path: Path) -> Disclosure | None:
    options = step.options
    if not options.disclosure_traces:
        return None
    asked = options.disclosure_traces, options.disclosure_seconds, options.least_noise
    stored = path.with_suffix(".attack-{}-{:g}-{:d}.json".format(*asked))
    adapter = TypeAdapter(Disclosure)
    if not stored.exists():
        found = disclosure(CaptureOptions.within(step.request), *asked)
        write_atomically(stored, adapter.dump_json(found))
    return adapter.validate_json(stored.read_bytes())
