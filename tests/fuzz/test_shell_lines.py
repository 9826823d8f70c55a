"""Lines made of shell's awkward parts. Nothing here is run."""

from checkouts import shared_checkout
from fuzz import hostile

WORDS = r"""
git git git git rm mv cp sed tee find xargs env sudo sh bash eval trap cd pushd popd shift read echo printf cat flock
watch roost run uv python -m reset checkout stash clean restore add commit worktree remove drop alias.x=x -c -C -I -S
-i -f -rf -- - --hard -exec -delete -name \; {} . src src/* */* ** loop pipe ! [ ] [z-a] [[:x:]] {a,b} {1..9} {1..9..0}
{a..Z} {1..99999999999999999999} {,}{,} "$@" $# $1 $x "$x" ${x:-y} ${#x} ${x/a/b} ${x[1]} ${!x} ${} $(pwd) `pwd` $((1))
$'\0' $'\x00a' $'\xff' $'\377' $"a" '' "" \ é x=1 x+=1 x=(a) x[1]=2 '#=a' --work-tree= :( :(top) :!a @(a|b) <(ls) =(ls)
*(.) ${(f)x} ${x:h}
""".split()  # noqa: SIM905
SHAPES = [
    *(
        "@; @",
        "@ && @",
        "@ || @",
        "@ | @",
        "@ & @",
        "@\n@",
        "(@)",
        "{ @; }",
        "echo $(@)",
        "x=$(@); @",
        "@ > @",
        "@ <<< @",
    ),
    *(
        "if @; then @; else @; fi",
        "while @; do @; done",
        "for x in @; do @; done",
        "for x; do @; done",
        "time @",
        "! @",
    ),
    *("for ((;;)); do @; done", "select x in @; do @; done", "case @ in a) @;; esac", "f() { @; }; f @", "coproc @"),
    *(
        "sh -c '@' @",
        "eval '@'",
        "cat <<E | sh\n@\nE",
        "[[ @ ]]",
        "(( @ ))",
        "export @",
        "git -c alias.x='!@' x",
        "() { @ }",
    ),
    *(
        "function { @ }",
        "function f g { @ }",
        "repeat 2 @",
        "for x y (@) @",
        "@ >&@",
        "{x}>@",
        "let @",
        "f() { @; }; f",
    ),
]


def line(random, depth):
    if depth and random.random() < 0.7:
        first, *rest = random.choice(SHAPES).split("@")
        return first + "".join(line(random, depth - 1) + each for each in rest)
    words = [random.choice(WORDS[:27]), *random.choices(WORDS, k=random.randrange(4))]
    return " ".join(random.choice(hostile.TEXTS) if random.random() < 0.03 else word for word in words)


def test_any_line_gets_a_verdict_and_hides_no_command_before_it(served):
    me = shared_checkout(served)
    hostile.lay_traps(served.project)

    @hostile.fuzz(50)
    def _(random):
        text = line(random, 2)
        assert me.check_files(command=f"(git stash)\n{text}", again=True).verdict != "ok", text
