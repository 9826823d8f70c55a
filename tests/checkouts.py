"""Repositories with uncommitted work in them, for the tests of awareness."""

THEIRS = ("src/theirs.py", "src/staged.py", "notes/new.txt", "added.txt", "local.env")


def write(folder, *names, text="changed\n"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def edit(client, folder, *names, text="changed\n"):
    write(folder, *names, text=text)
    client.wrote([str(folder / name) for name in names])


def repository(roost, *names):
    write(roost.project, *names, text="first\n")
    roost.git("init")
    roost.git("config", "user.name", "Test")
    roost.git("config", "user.email", "test@example.com")
    roost.git("add", "-A")
    roost.git("commit", "--allow-empty", "-m", "first")


def shared_checkout(roost):
    """Gives `me`. `author` has an edit of each kind: unstaged, staged, untracked, newly added and ignored."""
    app = roost.project
    write(app, ".gitignore", text="*.env\n")
    repository(roost, "src/theirs.py", "src/staged.py", "src/mine.py", "docs/guide.md")
    roost.git("branch", "same")
    for branch, name in (("has-notes", "notes/new.txt"), ("has-env", "local.env")):
        roost.git("switch", "-c", branch)
        write(app, name, text="first\n")
        roost.git("add", "-f", name)
        roost.git("commit", "-m", branch)
        roost.git("switch", "main")
    roost.git("config", "alias.wipe", "reset --hard")
    roost.git("config", "alias.nuke", "!git clean -fd")
    roost.git("config", "alias.st", "status -s")
    author, me = roost.connect("author"), roost.connect("me")
    edit(author, app, *THEIRS, text="theirs\n")
    edit(me, app, "src/mine.py", "scratch.txt")
    roost.git("add", "src/staged.py", "added.txt")
    return me


def verdict(client, line):
    return client.check_files(command=line, again=True).verdict


def found(client, *paths, command=None, again=True):
    check = client.check_files(paths=list(paths), command=command, again=again)
    return [(each.verdict, each.kind, each.peer, *each.paths) for each in check.findings]


def listed(client):
    return sorted((record.kind, record.peer, record.path) for record in client.files())
