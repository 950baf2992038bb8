import pytest
import yaml
from support.rig import write_home
from support.workplaces import call, offered, workplace

from wakeful.core.errors import Refusal
from wakeful.gateway.loading import load
from wakeful.tools.kits import Kits
from wakeful.tools.skills import tools as skills

SKILL = "---\nname: release\ndescription: Cut a release, café style.\n---\n\n1. Tag it.\n2. Push.\n"


def write(folder, text=SKILL, name="SKILL.md", encoding="utf-8"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text.encode(encoding))


def listed(place):
    return offered(skills, place)["load_skill"].description.splitlines()[1:]


@pytest.fixture
def place(tmp_path):
    return workplace(tmp_path)


@pytest.fixture
def release(place):
    return place.home.path / "skills/release"


def test_with_no_skills_there_is_no_tool(place):
    assert offered(skills, place) == {}
    assert skills.problems(place.home) == []


@pytest.mark.parametrize("bots", [("ada", "bob", "cy"), ("cy", "bob", "ada")])
def test_a_bots_own_skills_are_offered_to_it_and_to_no_other(tmp_path, bots):
    home = write_home(tmp_path, ada={}, bob={}, cy={})
    write(home / "skills/release")
    for bot in "ada", "bob":
        write(home / "bots" / bot / "skills/own", f"---\ndescription: For {bot}.\n---\n")
    kits, common = Kits(load(home)), "- release: Cut a release, café style."
    tools = {bot: kits.kit(bot, "orchestrator").tools["load_skill"] for bot in bots}
    assert {bot: tool.description.splitlines()[1:] for bot, tool in tools.items()} == {
        "ada": ["- own: For ada.", common],
        "bob": ["- own: For bob.", common],
        "cy": [common],
    }


def test_loading_a_home_leaves_a_bad_skill_for_check_or_the_host_to_name(tmp_path, caplog):
    home = write_home(tmp_path, ada={"tools": {"load_skill": "deny", "web_fetch": "ask"}})
    write(home / "skills/release", "no frontmatter")
    assert len(skills.problems(load(home))) == 1 and not caplog.messages


def test_a_skill_is_parsed_again_only_if_it_has_changed(place, release, monkeypatch):
    write(release)
    first = listed(place)
    with monkeypatch.context() as patch:
        patch.delattr(yaml, "compose")
        assert listed(place) == first
    write(release, SKILL.replace("Cut", "Make"))
    assert listed(place) == ["- release: Make a release, café style."]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "  \n"])
def test_a_skill_is_listed_by_description_and_loaded_on_use(place, release, encoding, ending):
    write(release, SKILL.replace("\n", ending), encoding=encoding)
    write(release, "Steps", "references/more.md", encoding)
    assert listed(place) == ["- release: Cut a release, café style."]
    loaded = call(skills, place, "load_skill", skill="release")
    assert loaded["instructions"].replace("  \n", "\n") == "1. Tag it.\n2. Push."
    assert loaded["files"] == ["references/more.md"]
    more = call(skills, place, "load_skill", skill="release", file="references/more.md")
    assert more == {"text": "Steps"}


@pytest.mark.parametrize(
    ("frontmatter", "expected"),
    [
        ("description: Use when: asked\n  twice\nlicense: MIT", "Use when: asked twice"),
        ("description: |\n  Two\n  lines\nmetadata: {a: b}", "Two lines"),
        ("description: no", "no"),
        ("description:\N{NO-BREAK SPACE}Pasted.", "Pasted."),
        (r'description: "\ud83d\ude80"', "🚀"),
    ],
)
def test_frontmatter_is_read_as_people_write_it(place, release, frontmatter, expected):
    write(release, f"---\n{frontmatter}\n---")
    assert listed(place) == [f"- release: {expected}"]


def test_a_profiles_paths_add_skills_and_win_a_name(tmp_path):
    write(tmp_path / "home/skills/release")
    write(tmp_path / "many/audit", "---\ndescription: Audit.\n---")
    write(tmp_path / "one", SKILL.replace("Cut", "Ship"))
    place = workplace(tmp_path, skills=[str(tmp_path / "many"), str(tmp_path / "one")])
    assert listed(place) == ["- audit: Audit.", "- release: Ship a release, café style."]


@pytest.mark.parametrize("file", ["../../token", "link", ".env", "loop", "", "a\0b", "x" * 999])
def test_files_are_confined_to_the_skills_folder(place, release, file):
    write(release)
    write(release, "KEY=1", ".env")
    (release / "link").symlink_to(place.home.path / "token")
    (release / "loop").symlink_to("loop")
    assert call(skills, place, "load_skill", skill="release")["files"] == []
    with pytest.raises(Refusal):
        call(
            skills,
            place,
            "load_skill",
            skill="release",
            file=file or str(place.home.path / "token"),
        )


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("# Title", "SKILL.md", "SKILL.md:1: start with"),
        ("---\nname: a\n---", "SKILL.md", "SKILL.md:1: add a `description`"),
        ("---\nname: a\ndescription: [b]\n---", "SKILL.md", "SKILL.md:3: `description` must be"),
        ("---\nname: a\nb: c: d\n---", "SKILL.md", "SKILL.md:3: this is not YAML"),
        ("---\na: " + "[" * 900 + "\n---", "SKILL.md", "not YAML"),
        (SKILL, "SKILL.md", "has this name too"),
        (SKILL, "SKILL.md.txt", "SKILL.md.txt:1: rename this file"),
    ],
    ids=range(7),
)
def test_a_bad_skill_is_named_and_stops_no_other(place, release, text, name, expected):
    write(release)
    write(release.with_name("wrong"), text, name)
    [problem] = skills.problems(place.home)
    assert problem.startswith(str(release.with_name("wrong"))) and expected in problem
    assert len(listed(place)) == 1


def test_an_unknown_skill_gets_the_names_of_the_known(place, release):
    write(release)
    with pytest.raises(Refusal, match="Skills: release"):
        call(skills, place, "load_skill", skill="../release")


def test_a_cloned_collections_skills_are_found_at_any_depth(place):
    root = place.home.path / "skills"
    for folder in "kitchen/bread", "repo/.claude/skills/tea", "kitchen/bread/example", ".git/x":
        write(root / folder, "---\ndescription: Make it.\n---\nSlowly.")
    (root / "kitchen/loop").symlink_to(root)
    assert listed(place) == ["- bread: Make it.", "- tea: Make it."]
    assert skills.problems(place.home) == []
