"""The way of a result's images through the journal to a model's request."""

from base64 import b64encode

from support.rig import Rig, together

from wakeful.core.erasure.forgetting import ForgetConversation
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.prompt import Image, Input, Result
from wakeful.core.sources.files import File
from wakeful.core.transcripts.transcript import Transcript
from wakeful.core.turns.tool_results import WithImages
from wakeful.models.forms import RequestForm
from wakeful.models.normalizer import IMAGE_LEFT_OUT, RESULT_IMAGES, Normalizer
from wakeful.models.scripted import call

SHOT = File("image 1", "image/png", b"\x89PNG a screenshot")
IMAGE = Image("image/png", b64encode(SHOT.data).decode())


def after_two_results(tmp_path):
    rig = Rig(tmp_path, ada={"tools": {"shell": "allow"}})
    job = rig.delegate()
    rig.answer(together(call("shell", command="one"), call("shell", command="two")), job)
    rig.result(WithImages({"text": "[image 1]"}, (SHOT,)), job)
    rig.result({"text": "plain"}, job)
    rig.restart()
    return rig, tuple(Transcript.before(rig.disk, rig.order(job).turn.transcript, 0).entries)


def test_images_outlast_a_restart_and_follow_the_last_result_of_their_step(tmp_path):
    _, entries = after_two_results(tmp_path)

    def sent(takes_images):
        normalizer = Normalizer("", RequestForm(), takes_images, has_tools=True)
        return [it for entry in entries for it in normalizer.accept((entry,), {IMAGE: IMAGE})]

    *_, first, second, last = sent(takes_images=True)
    assert first == Result(first.call_id, '{"text":"[image 1]"}') and isinstance(second, Result)
    assert last == Input(RESULT_IMAGES, (IMAGE,))
    assert sent(takes_images=False)[-1] == Input(f"{RESULT_IMAGES}\n{IMAGE_LEFT_OUT}")


def test_images_are_erased_with_their_conversation(tmp_path):
    rig, _ = after_two_results(tmp_path)
    assert any(record.text == IMAGE.base64 for record in rig.disk.facts)
    rig.do(ForgetConversation("ada", "dm", by=THE_OWNER))
    assert not any(record.text == IMAGE.base64 for record in rig.disk.facts)
