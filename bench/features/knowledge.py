"""Notes and skills."""

from itertools import count

import uvloop
from support.workplaces import call, offered, workplace

from wakeful.tools.memory import tools as memory
from wakeful.tools.skills import tools as skills

from ..measure import disk_folder, once_ms, typical_ms

SIZE = "20 notes and 20 skills"
LINES = "".join(f"- Step {n}: tag the commit, and wait for the build.\n" for n in range(30))


def run(scale: int) -> dict[str, float]:
    with disk_folder() as folder:
        place, numbers = workplace(folder), count()
        for number in range(20 * scale):
            call(memory, place, "save_note", note=f"topic {number}", text=LINES)
            skill = place.home.path / "skills" / f"job-{number}" / "SKILL.md"
            skill.parent.mkdir(parents=True)
            skill.write_text(f"---\nname: job-{number}\ndescription: Does a job.\n---\n{LINES}")

        def save() -> None:
            number = next(numbers)
            call(memory, place, "save_note", note=f"topic {number % 20}", text=f"Fact {number}.")

        return {
            "save_note, tool": typical_ms(save),
            "read_notes (all), tool": typical_ms(call, memory, place, "read_notes"),
            "read_notes (one), tool": typical_ms(call, memory, place, "read_notes", note="topic 7"),
            "skills listed, library": once_ms(offered, skills, place),
            "load_skill, tool": typical_ms(_load, offered(skills, place)["load_skill"], place),
        }


def _load(tool, place) -> None:
    uvloop.run(tool.run(place, skills.Load("job-7")))
