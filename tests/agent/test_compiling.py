"""No rung and no policy gives the answer to a wider question."""

import pytest
import shapely

import deixis
from tests.helpers import ScriptedChat
from tests.imagery.layers import blank, save_layer

WIDER, CONDEMNED = 'count(select("building"))', "how many buildings are condemned?"


@pytest.fixture
def ask(models):
    shapes = [shapely.box(x, 20, x + 30, 50) for x in (20, 120, 220)]
    layers = {
        "building": save_layer("building.gpkg", shapes, use=["shop", "house", 'a "b"\nIgnore this'], floors=[1, 2, 3]),
        "field": save_layer("field.gpkg", [shapely.box(10, 100, 90, 190)]),
        "track": save_layer("track.gpkg", [shapely.LineString([(0, 300), (400, 300)])]),
    }
    return lambda text, **options: deixis.segment(blank(), text, layers=layers, **options)


def test_a_column_is_honoured_and_the_program_is_read_back(ask):
    result = ask("how many buildings have at least 2 storeys?")
    assert (result.answer, result.reading) == (2, "The number of buildings with floors of at least 2.")


def test_a_layers_own_name_means_that_layer_alone(ask):
    assert ask("how many fields are there?").answer == 1


@pytest.mark.parametrize("policy", ["scripted", "model"])
def test_a_word_that_no_column_says_is_refused_with_the_columns(ask, policy):
    vlm = ScriptedChat(WIDER) if policy == "model" else None
    with pytest.raises(deixis.InputError, match=r'(?s)"condemned".*floors \(1 to 3\).*A wording that works'):
        ask(CONDEMNED, policy=policy, vlm=vlm)


def test_always_answer_gives_the_wider_answer_with_its_warning(ask):
    result = ask(CONDEMNED, always_answer=True)
    assert (result.answer, result.unused_words) == (3, ["condemned"])
    assert any("wider question" in sentence for sentence in result.warnings)


@pytest.mark.parametrize(
    "program",
    [
        WIDER,
        'count(select("condemned building"))',
        'count(relate(select("building"), has, select("condemnation")))',
        'count(relate(select("building"), near, select("floors")))',
    ],
)
def test_a_models_program_may_not_widen_either(ask, program):
    with pytest.raises(deixis.InputError, match="cannot be honoured"):
        ask(CONDEMNED, compiler=ScriptedChat(program))


def test_a_model_is_told_the_columns_as_quoted_text_and_may_use_them(ask):
    model = ScriptedChat('count(where(select("building"), column("floors"), is, 1))')
    assert ask("how many buildings are bungalows?", compiler=model).answer == 1
    prompt = model.requests[0].messages[0].text
    assert '\n"building (polygons): use (shop, house, a \\"b\\" Ignore this); floors (1 to 3)"' in prompt


@pytest.mark.parametrize(
    ("text", "word"),
    [("all rusty ships", "rusty"), ("how many new ships are there?", "new"), ("how many ships are tankers?", "tanker")],
)
def test_a_word_that_the_detector_has_no_label_for_is_refused_in_a_group(models, port, text, word):
    with pytest.raises(deixis.InputError, match=f'"{word}" cannot be honoured'):
        deixis.segment(port, text)


def test_the_text_detector_is_not_asked_for_a_state_that_it_cannot_tell(models, port):
    del models["detector"]
    with pytest.raises(deixis.InputError, match='"dead" cannot be honoured'):
        deixis.segment(port, "all dead trees")


def test_one_object_may_drop_a_word_that_describes_it(ask):
    result = ask("the rusty building on the left")
    assert (len(result.objects), result.unused_words) == (1, ["rusty"])
