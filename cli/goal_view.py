"""How goals are shown."""

from typing import Any

from . import output

Goal = dict[str, Any]
_ANSWER_LINES = 5


def line(goal: Goal) -> str:
    details = [
        goal["owner"] and f"owner {goal['owner']}",
        goal["receipt"] and goal["receipt"]["kind"],
        goal["reason"] or (goal["after"] and f"after {', '.join(goal['after'])}"),
        goal["resume_at"] and f"until {output.clock(goal['resume_at'])}",
    ]
    said = "; ".join(filter(None, details))
    return f"{goal['id']} {goal['status']}{f' ({said})' if said else ''}: {output.indented(goal['objective'])}"


def terms(goal: Goal) -> str:
    """What was understood of a goal's options."""
    lines = [f"criterion: {each}" for each in goal["criteria"]]
    lines += [f"{name}: {goal[key]}" for name, key in (("verify", "verify"), ("tokens", "token_budget")) if goal[key]]
    lines += [f"time: {goal['time_budget']:g}s"] if goal["time_budget"] else []
    return "".join(f"\n  {output.indented(each)}" for each in lines)


def usage(goal: Goal) -> str:
    tokens = "unknown" if goal["tokens_used"] is None else f"{goal['tokens_used']:,}"
    parts = [
        f"tokens {tokens}" + (f" of {goal['token_budget']:,}" if goal["token_budget"] else ""),
        f"active {goal['active_seconds']:.0f}s" + (f" of {goal['time_budget']:g}s" if goal["time_budget"] else ""),
        goal["cost_usd"] is not None and f"${goal['cost_usd']:.2f}",
    ]
    return ", ".join(filter(None, parts))


def detail(goal: Goal) -> str:
    saved, receipt = goal["checkpoint"] or {}, goal["receipt"] or {}
    proofs = [f"{check['criterion']}: {check['evidence']}" for check in receipt.get("checks", ())]
    past = [(output.clock(each["at"]), each["event"], each["owner"], each["detail"]) for each in goal["history"]]
    return output.fields(
        **{name: goal[name] for name in ("id", "objective", "status", "reason", "owner", "verify")},
        criteria="\n".join(goal["criteria"]),
        after=", ".join(goal["after"]),
        resumes=", ".join(filter(None, [goal["resume_when"], goal["resume_at"] and output.clock(goal["resume_at"])])),
        checkpoint=saved.get("summary"),
        next=saved.get("next_step"),
        artifacts="\n".join(saved.get("artifacts", ())),
        receipt="\n".join(filter(None, [receipt.get("kind"), receipt.get("summary"), *proofs])),
        aside=goal["aside"],
        notes="\n".join(goal["notes"]),
        usage=usage(goal),
        attempts=goal["attempts"] or None,
        history=output.table(past),
        output=goal["output"],
    )


def outcome(goal: Goal) -> str:
    """One goal of a report. Its answer is what it reported, or else the end of its output."""
    kind = goal["receipt"] and {"verified": "verified", "reported": "only reported"}[goal["receipt"]["kind"]]
    answer = (goal["receipt"] or {}).get("summary") or "\n".join((goal["output"] or "").splitlines()[-_ANSWER_LINES:])
    first = f"{goal['id']} {goal['status']}{f', {kind}' if kind else ''}: {output.headline(goal['objective'])}"
    changes = f"its changes are set aside on the branch {goal['aside']}" if goal["aside"] else goal["diffstat"]
    return output.indented(
        "\n".join(filter(None, [first, goal["reason"], answer, changes, *goal["notes"], usage(goal)]))
    )
