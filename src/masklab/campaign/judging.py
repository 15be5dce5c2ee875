"""Gives each run of a campaign its claim, from the evidence of all runs of the same firmware."""

from collections import defaultdict
from dataclasses import replace

from masklab import progress
from masklab.assess.results import Walk
from masklab.campaign.config import Config, RunOptions
from masklab.campaign.steps import run_name
from masklab.options import ObservationOptions
from masklab.reporting import Control, Run
from masklab.verification.claims import Evidence, judge
from masklab.verification.results import VerifyRequest, VerifyResult
from masklab.verification.verdict import verify

#: Runs that agree in these are about one claim. They differ in noise, inputs, seeds or tests.
CLAIM_OPTIONS = {*ObservationOptions.model_fields, "claim"}


def judged(config: Config, runs: dict[str, Run], controls: list[Control]) -> list[Run]:
    """`runs` has each run of the config, by its name."""
    if failed := next((control for control in controls if not control.passed), None):
        runs = {name: _doubted(run, failed.failure) for name, run in runs.items()}
    firmwares = defaultdict[str, list[RunOptions]](list)
    for options in config.runs if runs else ():
        firmwares[options.model_dump_json(include=CLAIM_OPTIONS)].append(options)
    swept = [name for name in config.swept if name in CLAIM_OPTIONS]
    claimed: dict[str, Run] = {}
    for alike in firmwares.values():
        first, names = alike[0], [run_name(options, config.swept) for options in alike]
        proof = _proof(max(alike, key=lambda options: options.proof_seconds))
        evidence = evidence_of([runs[name] for name in names], proof)
        subject = run_name(first, swept, joint=" at ")
        claim = judge(subject, first.claimed_order, first.shares, first.observed, evidence)
        claimed |= {name: replace(runs[name], claim=claim, proof=proof) for name in names}
    return [claimed[name] for name in runs]


def _doubted(run: Run, reason: str) -> Run:
    if run.walk:
        steps = {region: step._doubted(reason) for region, step in run.walk.steps.items()}
        run = replace(run, walk=Walk(steps, run.walk.coverage))
    return replace(run, tvla=run.tvla and run.tvla._doubted(reason))


def _proof(options: RunOptions) -> VerifyResult | None:
    """A proof is about the emulator's model, so it says nothing for or against a board."""
    is_wanted = options.bench == "emulator" and options.claimed_order and options.proof_seconds
    if not is_wanted or not options.weighed_components().any():
        return None
    request = VerifyRequest.within(
        options, order=options.claimed_order, seconds=options.proof_seconds
    )
    with progress.bar(f"verify {request.label}", 1) as advance:
        proof = verify(request)
        advance(1, proof.verdict)
    return proof


def evidence_of(runs: list[Run], proof: VerifyResult | None) -> Evidence:
    return Evidence(
        tests=[run.tvla for run in runs if run.tvla and not run.walk],
        walks=[run.walk for run in runs if run.walk],
        attacks=[run.cpa.order for run in runs if run.cpa and run.cpa._gives_key],
        proof=proof,
    )
