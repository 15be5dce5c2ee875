"""The builds of our ciphers that one trace is known to break."""

from masklab.targets import Target

#: By gadget: from so many shares, one simulated trace has given a Pyjamask-128 key. The paper's
#: gadgets fall at any count, but few shares are picked for tests, and not for their security.
ONE_TRACE_FROM = {"v1": 5, "v2": 5, "tiled": 96, "hardened": 32}


def one_trace_warning(target: Target | None, gadget: str | None, shares: int | None) -> str | None:
    least = ONE_TRACE_FROM.get(gadget or "")
    if not target or target.is_users_code or not least or (shares or 0) < least:
        return None
    counts = "any share count" if gadget in ("v1", "v2") else f"{least} shares and more"
    return (
        f"With the gadget {gadget} at {counts}, one simulated trace with one bit of noise can give "
        "the key of Pyjamask-128. More shares do not help: take the gadget refreshing."
    )
