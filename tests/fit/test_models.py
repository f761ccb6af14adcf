import pytest

from scr_usb.fit import models

SENTIMENTS, TOPICS = ["Negativ", "Positiv"], ["billing", "parcel"]
MANY = [f"intent {n}" for n in range(13)]


@pytest.mark.parametrize("classes", [SENTIMENTS, TOPICS, MANY])
def test_every_model_for_another_language_is_multilingual(classes):
    nets = [models.student(size, False, classes)["net"] for size in models.SIZES]
    teachers = models.teachers("auto", False, classes).split(",")
    assert all("multilingual" in name for name in nets + teachers)


@pytest.mark.parametrize("english", [True, False])
def test_topics_add_an_embedding_teacher_and_many_classes_keep_it_alone(english):
    sentiments, topics, many = (
        models.teachers("auto", english, classes).split(",")
        for classes in (SENTIMENTS, TOPICS, MANY)
    )
    assert topics == sentiments + many
    assert many == [models.student("base", english, MANY)["net"]]
