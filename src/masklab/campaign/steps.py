"""The captures that a campaign is made of, in order, each checked before any runs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from masklab.assess.results import Coverage
from masklab.assess.test_suite import TvlaOptions
from masklab.attacks.cpa import require_fit
from masklab.campaign.capture import CaptureRequest
from masklab.campaign.config import BY_SHARES, MAX_RUNS, Config, RunOptions
from masklab.campaign.walk import Routes
from masklab.ciphers import attackable
from masklab.errors import InputError
from masklab.options import CaptureOptions
from masklab.targets import Access
from masklab.toolchain.builder import build
from masklab.traces.live import LiveCapture

BEFORE, AFTER = "masks off, before", "masks off, after"
SAME_INPUT = "fixed against the same fixed"
TVLA, CPA = "tvla", "cpa"
#: However lax a campaign's α, a control that fails by chance must stay rare.
CONTROL_ALPHA = 1e-5
#: From one fixed input's seed to the next one's. No sweep of seeds is likely to meet those.
SEED_STEP = 1_000_003 * 4


@dataclass(frozen=True)
class Step:
    role: str
    #: The name of the run that it belongs to, and that run's options.
    run: str
    options: RunOptions
    request: CaptureRequest
    #: If it is one step of a walk: what the whole walk covers, and its own part of the run's α.
    coverage: Coverage | None = None
    alpha: float | None = None

    def file_stem(self, index: int) -> str:
        role = {BEFORE: "masks-off", AFTER: "masks-off", SAME_INPUT: "same-input"}.get(
            self.role, self.role
        )
        part = self.request.region if self.coverage else ""
        words = re.findall(r"[a-z0-9]+", f"{role} {self.run} {part}".lower())
        return f"{index:02}-{'-'.join(words)[:80]}"


def series_name(run: RunOptions, swept: list[str]) -> str:
    """Shared by the runs that differ in their share count alone."""
    values = {
        name: f"{v:g}" if isinstance(v, float) else v
        for name, v in run.model_dump(mode="json").items()
    }
    others = [
        values[name] if name == "gadget" else f"{name} {values[name]}"
        for name in swept
        if name not in ("target", "shares")
    ]
    return ", ".join([run.target, *others])


def run_name(run: RunOptions, swept: list[str], joint: str = ", ") -> str:
    name = series_name(run, swept)
    if run.resolved_target.has_known_shares or "shares" in swept:
        name += joint
        name += "1 share" if run.shares == 1 else f"{run.shares} shares"
    return name


def _seed(config: Config, run: RunOptions, campaign_seed: int, part: int = 0) -> int:
    """Each fixed input and each part of a walk has its own, and so has each run if asked."""
    number = config.runs.index(run) if run.separate_seeds else run.input - 1
    first = campaign_seed if run.seed is None else run.seed
    return (first + SEED_STEP * (number + MAX_RUNS * part)) % 2**63


def _step(role: str, run: RunOptions, swept: list[str], seed: int, **changes: Any) -> Step:
    needs_traces = bool(run.exclude or run.clean) or run.engine != "masklab"
    keep = needs_traces or run.bench != "emulator" if run.keep_traces is None else run.keep_traces
    if needs_traces and not keep:
        raise InputError("exclude, clean and engine work on kept traces. Drop keep_traces = false.")
    # On the emulator, the same seed would repeat the first control exactly.
    values = {"seed": seed ^ (role == AFTER), "keep_traces": keep, "resume": True}
    if keep and not run.stop_at_leak and role == TVLA:
        changes |= dict.fromkeys(TvlaOptions.model_fields)  # it is tested from the file
    return Step(role, run_name(run, swept), run, CaptureRequest.within(run, **values | changes))


def plan(config: Config, seed: int, routes: Routes) -> list[Step]:
    def control(role: str, run: RunOptions, **changes: Any) -> Step:
        test = dict.fromkeys(TvlaOptions.model_fields) | {
            "order": 1,
            "alpha": min(run.alpha, CONTROL_ALPHA),
            # A step that wipes out the signal must fail the control, so that is cleaned too.
            "keep_traces": bool(run.clean),
        }
        test["specific"] = None if role == SAME_INPUT else run.specific
        if run.plants_shares:
            # Without masks there are no shares to plant, so the inputs must differ.
            test |= {"plan": "fixed-vs-random", "vary": run.vary}
            test["region"] = routes.of(run).regions[0]
        return _step(role, run, config.swept, _seed(config, run, seed), **test | changes)

    def masks_off(role: str) -> list[Step]:
        # An image on a board makes its own masks, and nothing turns them off.
        runs = (
            run
            for run in config.runs
            if run.bench == "emulator" or run.resolved_target.access is Access.HARNESS
        )
        steps = [control(role, run, rng="off", stop_at_leak=not run.clean) for run in runs]
        requests = [step.request.model_dump() for step in steps]
        return [step for index, step in enumerate(steps) if requests[index] not in requests[:index]]

    def tests(run: RunOptions) -> Iterator[Step]:
        regions, coverage = routes.of(run)
        # The steps of a walk share its chance of a false alarm.
        alpha = run.alpha / len(regions)
        for part, region in enumerate(regions):
            changes = {"region": region, "alpha": alpha} if coverage else {}
            step = _step(TVLA, run, config.swept, _seed(config, run, seed, part), **changes)
            yield replace(step, coverage=coverage, alpha=alpha)

    def attack(run: RunOptions) -> Step:
        changes = {
            "plan": "random",
            "traces": run.cpa_traces,
            "region": run.cpa_region or attackable(run.cipher).attack_region,
        }
        untested = dict.fromkeys([*TvlaOptions.model_fields, "fixed2", "stop_at_leak"])
        if run.plants_shares:
            changes["vary"] = "plaintext"
        return _step(CPA, run, config.swept, _seed(config, run, seed), **changes | untested)

    if not config.runs[0].traces:
        return []
    longest = max(config.runs, key=lambda run: run.traces)
    steps = [*masks_off(BEFORE), control(SAME_INPUT, longest, plan="fixed-vs-fixed", fixed2=None)]
    for run in config.runs:
        steps += tests(run)
        if run.cpa_traces and run.input == 1:
            steps.append(attack(run))
    return steps + masks_off(AFTER)


def _require_tests_to_fit(step: Step, live: LiveCapture) -> None:
    try:
        step.options.require_fit(live.samples, live.info)
    except InputError as error:
        raise InputError(
            f"{step.run}: {error} To change only the runs with so many shares or more, put their "
            f"options in a table [{BY_SHARES}.{step.options.shares}]."
        ) from None


def rehearse(step: Step) -> str:
    """Build the step's firmware and check its sizes, with no hardware. Returns its identity."""
    with LiveCapture(CaptureOptions.within(step.request)) as live:
        if step.role == CPA and step.options.cpa_order == 1:
            require_fit(attackable(step.options.cipher), live.samples)
        elif step.role == TVLA:
            if step.options.disclosure_traces:
                attackable(step.options.cipher)
            _require_tests_to_fit(step, live)
        return f"{build(step.request).identity}, model {live.info.model_version}"
