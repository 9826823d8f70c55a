from checkouts import edit, found, listed, repository, write
from probes import refused
from support import wait_until

COORDINATE = {"sessions.awareness": "coordinate"}


def holder_with_claims(roost):
    """Return a peer that has claimed a folder and some globs, and another peer. `alias` is a link to that folder."""
    repository(roost, "src/deep/a.py", "docs/a.md")
    (roost.project / "alias").symlink_to("src")
    holder, me = roost.connect("holder"), roost.connect("me")
    holder.claim(["src", "docs/*.md", "**/*.sql", "app/[id].tsx"], reason="splitting")
    return holder, me


def test_claims_cover_files_folders_and_globs_through_links(roost):
    holder, me = holder_with_claims(roost)
    inside = ["src/new.py", "alias/deep/a.py", "docs/../src/x", "docs/b.md", "x/y/z.sql", "z.sql", "app/[id].tsx"]
    outside = ["src2/a.py", "docs/deep/a.md", "docs/a.txt", "../elsewhere"]
    assert [path for path in inside + outside if found(me, path)] == inside
    assert found(holder, *inside) == []
    assert "splitting" in me.check_files(paths=["src/a"]).findings[0].text


def test_nothing_is_claimed_if_one_path_overlaps_anothers_claim_or_is_outside(roost):
    _, me = holder_with_claims(roost)
    for path in ("alias/deep", ".", "docs/", "docs/a.md"):
        with refused("CLAIMED"):
            me.claim(["free.txt", path])
    with refused("INVALID_PARAMS"):
        me.claim(["../elsewhere"])
    assert {record.peer for record in me.files()} == {"holder"}


def test_a_claim_ends_with_its_release_its_expiry_or_its_holder(roost):
    holder, me = holder_with_claims(roost)
    assert [record.path for record in holder.release_files(paths=["alias"])] == ["src/"]
    me.claim(["src/a.py"], ttl=0.05)
    wait_until(lambda: ("claim", "me", "src/a.py") not in listed(me))
    holder.close()
    wait_until(lambda: listed(me) == [])


def test_each_tier_answers_a_claim_in_its_own_way_and_a_warning_is_given_once(roost):
    repository(roost, "a.py", "b.py")
    holder, me = roost.connect("holder"), roost.connect("me")
    careful = roost.connect("careful", settings=COORDINATE)
    holder.claim(["a.py"])
    warned = [("warn", "claim", "holder", "a.py")]
    assert found(roost.connect("deaf", settings={"sessions.awareness": "passive"}), "a.py") == []
    assert [found(careful, "a.py", again=False) for _ in range(2)] == [[("ask", "claim", "holder", "a.py")]] * 2
    assert [found(me, "a.py", again=again) for again in (False, False, True)] == [warned, [], warned]
    holder.claim(["a.py"], reason="another matter")
    assert found(me, "a.py", again=False) == warned


def test_a_retry_of_a_check_is_given_the_same_warning(roost):
    repository(roost, "a.py", "b.py")
    holder = roost.connect("holder")
    holder.claim(["a.py"])
    wire = roost.wire(name="retrier")
    answers = [wire.call("files.check", paths=["a.py"], request_key=key) for key in ("one", "one", "two")]
    assert [answer["result"]["verdict"] for answer in answers] == ["warn", "warn", "ok"]


def test_an_edit_in_the_coordinate_tier_claims_its_file_until_it_is_committed(roost):
    repository(roost, "a.py", "b.py")
    holder, me = roost.connect("holder"), roost.connect("me")
    careful = roost.connect("careful", settings=COORDINATE)
    holder.claim(["a.py"])
    edit(careful, roost.project, "b.py")
    assert ("claim", "careful", "b.py") in listed(me)
    roost.git("commit", "-am", "second")
    assert listed(me) == [("claim", "holder", "a.py")]


def test_only_the_claim_of_an_offline_peer_can_be_adopted(roost):
    repository(roost, "a.py", "b.py")
    holder, me = roost.connect("holder"), roost.connect("me")
    careful = roost.connect("careful", settings=COORDINATE)
    holder.claim(["a.py"])
    roost.run("--as", "away", "files", "claim", "c.py")
    assert found(careful, "c.py") == [("warn", "claim", "away", "c.py")]
    with refused("NOT_OWNER"):
        me.adopt(["a.py"])
    me.adopt(["c.py"])
    assert found(careful, "c.py") == [("ask", "claim", "me", "c.py")]


def test_one_path_in_two_worktrees_is_only_a_merge_warning_and_a_clone_is_apart(roost):
    repository(roost, "a.py")
    nested, linked, clone, link = (roost.folder / name for name in ("app/trees/one", "linked", "clone", "link"))
    for tree in (nested, linked):
        roost.git("worktree", "add", tree)
    roost.git("clone", ".", clone)
    link.symlink_to(roost.project)
    author = roost.connect("author")
    author.claim(["a.py"])
    edit(author, roost.project, "a.py")
    peers = {path: roost.connect(path.name, path, settings=COORDINATE) for path in (nested, linked, clone, link)}

    for tree in (nested, linked):
        assert found(peers[tree], "a.py") == [("warn", "merge", "author", "a.py")]
        assert found(peers[tree], command="git reset --hard") == []
        assert found(peers[tree], command=f"git -C {link} stash") == [("ask", "discard", "author", "a.py")]
    assert found(peers[clone], "a.py", command="git reset --hard") == []
    assert found(peers[link], "a.py")[0] == ("ask", "claim", "author", "a.py")

    write(nested, "a.py")
    peers[nested].wrote(["a.py"])
    assert author.receive(0) is None
    assert found(author, command="git reset --hard; git clean -fd") == []
    for line in ("git worktree remove --force trees/one", "rm -rf trees/one", "rm -rf trees", "git clean -ffd"):
        assert found(author, command=line)[0] == ("ask", "discard", "one", "a.py"), line
