from datetime import date, timedelta

from teammates import configure, prompt
from workloads import team_file


def test_usage_is_added_up_four_ways_and_what_is_unknown_stays_unknown(roost):
    configure(roost)
    first_day = date.today()
    builder, priced = roost.connect("builder"), roost.connect("priced")
    builder.add_goal("count")
    builder.next_goal()
    builder.report_usage(1000, cost_usd=0.25)
    builder.report_usage(200)
    builder.reserve_usage(50_000, "an estimate", cost_usd=9)
    priced.report_usage(0, cost_usd=1.5)
    for name, steps in (("metered", [["use", 30]]), ("silent", [])):
        roost.run("--as", "lead", "team", "run", team_file(roost, name, a=prompt(["run", ":"], *steps)), "--allow", ":")

    found = roost.json("usage")
    amounts = {
        by: {line["name"]: (line["tokens"], line["cost_usd"]) for line in found[by]} for by in found if by != "total"
    }
    assert amounts["goal"] == {"g1": (1200, 0.25), None: (30, 1.5)}
    assert amounts["team"] == {"metered": (30, None), "silent": (None, None), None: (1200, 1.75)}
    assert (amounts["peer"]["builder"], amounts["peer"]["priced"]) == ((1200, 0.25), (None, 1.5))
    assert set(amounts["day"]) <= {str(first_day), str(date.today())}
    assert sum(line["calls"] for line in found["day"]) == found["total"]["calls"] == 6
    tomorrow = builder.usage_summary(utc_offset=86400).day[0].name
    assert date.fromisoformat(tomorrow) - date.fromisoformat(builder.usage_summary().day[0].name) == timedelta(1)
    rows = [line.split() for line in roost.run("usage").stdout.splitlines()]
    assert ["silent", "1", "unknown", "unknown"] in rows
    assert ["Total", "6", "1,230+", "$1.75+"] in rows
    assert roost.run("usage", "--since", "0").stdout == "No usage has been reported.\n"
    (roost.folder / "other").mkdir()
    assert roost.json("usage", cwd=roost.folder / "other")["total"]["tokens"] is None
