import pytest

import filmlog as fl
from filmlog.council.config.crew import SHIPPED
from tests.council.support import Puppet, closings, film, of_type, parts, reaction, start, swatch

USUAL = (SHIPPED / "crew.toml").read_text("utf-8")
POETS = """
[[gates]]
name = "draft"
needs = ["poem/line-3"]

[locks]
mood = { one_of = ["grave", "light"] }

[departments.lead]
skill = "director@v1"
reviews = { poem = "mood" }
roles = { director = {}, producer = {}, recorder = {}, critic = {} }

[departments.poet]
skill = "poet@v1"
owns = ["poem"]
roles.maker = {}

[artifacts.poem]
locks = ["mood"]
part = "line"
parts = [2, 4]
"""


@pytest.fixture
def crew_file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "skills").mkdir(exist_ok=True)
        (tmp_path / "skills" / "poet@v1.md").write_text("You write verse.\n")
        (path := tmp_path / "mine.toml").write_bytes(text.encode(encoding))
        return path

    return write


def skills(log, department):
    woke = (e for e in of_type(log, "dept.woke") if e.actor.department == department)
    return {(e.actor.role, e.actor.skill, e.payload.given("skill")) for e in woke if e.actor.skill}


def test_another_crew_file_makes_another_kind_of_work(crew_file):
    puppet = Puppet().say("poet", "revise", "poem", {"parts": [{"id": "line-3", "text": "End."}]})
    log = film(puppet, crew=crew_file(POETS)).log
    assert closings(log) == [("draft", 1, "converged")]
    assert list(parts(log, "poem")) == ["line-1", "line-2", "line-3"]
    assert skills(log, "poet") == {("maker", "poet@v1", "You write verse.")}


def test_a_log_needs_no_crew_file_to_go_on_or_replay(crew_file):
    log = start(crew=(path := crew_file(POETS))).log
    path.unlink()
    council = fl.Council(fl.loads(fl.export(log)), Puppet())
    assert {e.target for e in reaction(council)} == {None, "poem"}


def test_a_skill_can_be_swapped_for_a_department_or_for_one_role():
    crew = (
        fl.crew().with_skill("camera", "camera@v1").with_skill("camera/critic", "cruel@v1", "No.")
    )
    older = (SHIPPED / "skills" / "camera@v1.md").read_text().strip()
    wanted = {("maker", "camera@v1", older), ("critic", "cruel@v1", "No.")}
    assert skills(film(crew=crew).log, "camera") == wanted


def test_a_model_can_be_swapped_for_a_department_or_for_one_role():
    log = film(models={"sound": Puppet("ears"), "edit/critic": Puppet("eyes")}).log
    played = fl.ledger(log, by=["model", "department", "role"]).rows()
    assert {row[:3] for row in played if row[0] != "puppet"} == {
        ("ears", "sound", "maker"),
        ("ears", "sound", "critic"),
        ("eyes", "edit", "critic"),
    }


def test_a_crew_file_can_name_a_roles_model_and_you_can_overrule_it(crew_file):
    path = crew_file(USUAL.replace("roles.recorder = {}", 'roles.recorder.model = "rehearsal"'))
    for models, wanted in [({}, "rehearsal"), ({"producer": Puppet("mine")}, "mine")]:
        log = film(crew=path, models=models).log
        assert {e.actor.model for e in of_type(log, "dailies.recorded")} == {wanted}


def test_a_crew_can_take_over_at_any_event_even_one_that_makes_other_things(crew_file):
    log, poets = film().log, fl.crew(crew_file(POETS))
    for n in range(1, len(log), 3):
        council = fl.Council(fl.fork(log, n), Puppet(), crew=poets, renderer=swatch)
        noted = [e for e in reaction(council) if e.payload.get("crew")]
        assert [e.payload["crew"]["name"] for e in noted] == ["mine"]
        assert "poem" in fl.artifacts(council.log)["artifact"]


def test_a_byte_order_mark_and_crlf_change_nothing(crew_file):
    assert fl.crew(crew_file(USUAL.replace("\n", "\r\n"), "utf-8-sig")) == fl.crew(crew_file(USUAL))


@pytest.mark.parametrize(
    ("was", "now", "said"),
    [
        ("ask_limit = 2", "ask_limit = = 2", "isn't valid TOML.*line 4"),
        ("ask_limit = 2", "ask_limt = 2", "ask_limt: Extra inputs"),
        ("ask_limit = 2", "ask_limit = -1", "ask_limit: Input should be greater"),
        ("ask_limit = 2", 'tasks.rite = "Write."', "no task 'rite'. Did you mean 'write'"),
        ('name = "render"', 'name = "planning"', "Two gates have one name"),
        ('needs = ["render_sheet"]', 'needs = ["render_shet"]', "Did you mean 'render_sheet'"),
        ('"camera@v2"', '"camera@v9"', "no skill 'camera@v9'"),
        ('skill = "sound@v1"\n', "", "departments.sound.skill: Field required"),
        ("departments.sound]", "departments.you]", "can't be called 'you'"),
        ("departments.sound]", "departments.look]", "can't be called 'look'"),
        ("roles.renderer = {}", "", "exactly one department the role 'renderer'"),
        ("roles.renderer = {}", "roles.renderer = {}\nroles.director = {}", "role 'director'"),
        ("roles.renderer = {}", "roles.grip = {}", "roles.grip"),
        ('"change_lock"]', '"sack"]', "roles.director.tools.4"),
        ('{ cut = "vision" }', '{ cut = "visoin" }', "departments.story: .* mean 'vision'"),
        ('{ cut = "vision" }', '{ cat = "vision" }', "departments.story: .* no artifact 'cat'"),
        ('reads = ["treatment"]\nroles', 'reviews.cut = "spine"\nroles', "has no critic"),
        ('reads = ["treatment"]\nroles', 'owns = ["cut"]\nroles', "has no maker"),
        ('owns = ["look"]', "", "artifacts.look needs one owner"),
        ('owns = ["look"]', 'owns = ["look", "cut"]', "artifacts.cut needs one owner"),
        ('reads = ["treatment"]\nlocks', 'reads = ["cut"]\nlocks', "runs in a circle"),
        ('locks = ["vision"]', 'locks = ["mood"]', "artifacts.look: There is no lock 'mood'"),
        ('part_of = "shot_list"', 'part_of = "look"', "artifacts.cut: .* among its `reads`"),
        ("parts = [3, 5]", "parts = [5, 3]", "script.parts is the least, then the most"),
        ("fields.action", "fields.id", "field called 'id'"),
        ("sound_plan", "notes", "can't be called 'notes'"),
    ],
)
def test_a_wrong_crew_file_names_its_fault(crew_file, was, now, said):
    assert was in USUAL
    with pytest.raises(fl.FilmlogError, match=rf"mine\.toml.*{said}"):
        fl.crew(crew_file(USUAL.replace(was, now)))


def test_a_crew_file_that_cannot_be_read_says_why(crew_file, tmp_path):
    with pytest.raises(fl.FilmlogError, match="isn't UTF-8"):
        fl.crew(crew_file(USUAL, "utf-16"))
    with pytest.raises(fl.FilmlogError, match=r"Can't read .*nowhere\.toml"):
        fl.crew(tmp_path / "nowhere.toml")
