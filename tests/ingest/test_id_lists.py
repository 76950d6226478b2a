import pytest

from nightreel.tasks.config.input import Input
from nightreel.tasks.ingest import id_lists
from nightreel.warehouse.errors import NightreelError


def read_ids(path, **settings):
    return id_lists.read_ids(path, Input(**settings))


@pytest.mark.parametrize(
    "content",
    [
        "12\n007\n12\n",
        "12\r\n007".encode("utf-8-sig"),
        "12\r\n007\r\n".encode("utf-16"),
        "\n 12\t\n\n\xa0007 \n,\n",
        "\"12\"\n'007'\n",
        "12,\n007,\n",
        "Item ID\n12\n007\n",
        "# Recalled\n12  # since May\n007\n",
        "12\n007\n# add one item per line\n",
        "12\n007  # a recalled product\n",
        "12\n# id, reason\n007,broken\n",
        "12, 007\n",
        "12 007\n",
        '12,"Heat, The"\n007,Bond; James\n',
        "12::Heat (1995)::Crime\n007::Bond::Action\n",
        "12,Heat\n007,1917\n",
        "title;movieId\nHeat, The;12\n1917;007\n",
        "2024 recalls,\nid,movie\n12,Heat, The\n007\n",
        "id\titem_id\n1\t12\n2\t007\n",
        'title,item\n"Heat,\n9",12\nBond,007\n',
    ],
)
def test_lists_as_people_save_them(write, content):
    assert read_ids(write(content)) == ["12", "007"]


def test_text_ids_stay_whole(write):
    ids = ["sku 1", "a;b", "=1+1", "it's", "12 Angry Men", "#7", "<script>", "item", "Zoë"]
    assert read_ids(write("\n".join([*ids, '"x,y"']))) == [*ids, "x,y"]


def test_a_number_that_a_spreadsheet_gave_a_point_is_that_number(write):
    assert read_ids(write("12.0\n007.0\n1.10\n")) == ["12", "007.0", "1.10"]


@pytest.mark.parametrize("content", ["", "\n", "item_id\n", "item_id,title\n"])
def test_an_empty_list(write, content):
    assert read_ids(write(content)) == []


@pytest.mark.parametrize(
    "content",
    [
        "1,12\n2,13\n",
        "12\n13,14\n",
        "Heat,12\nBond,13\n",
        "12 Heat\n13 Bond\n",
        "Recalled\n12 Heat\n13\n",
        "a1,Heat\nb2,Bond\n",
        "title,item_id\nHeat, The,12\n",
        "item_id,title\n,Heat\n",
        "title\nHeat\n",
        "user_id\n12\n",
        '"12\n13\n',
        "12\n1.23457E+12\n",
        "[12, 13]",
    ],
)
def test_what_could_be_misread_is_refused(write, content):
    with pytest.raises(NightreelError, match=r"line \d of data.csv"):
        read_ids(write(content))


def test_a_list_in_another_encoding_than_the_setting_is_refused(write):
    assert read_ids(write("café-0\n".encode("cp1252")), encoding="cp1252") == ["café-0"]
    assert read_ids(write("café-0\n".encode("utf-8-sig")), encoding="cp1252") == ["café-0"]
    for saved, setting in [("cp1252", "utf-8"), ("utf-8", "cp1252")]:
        with pytest.raises(NightreelError, match=r"Line 2 of data\.csv.*input\.encoding"):
            read_ids(write("tea\ncafé-0\n".encode(saved)), encoding=setting)


def test_a_missing_list_is_not_an_empty_one(tmp_path):
    with pytest.raises(NightreelError, match=r"deny\.txt"):
        read_ids(tmp_path / "deny.txt")


def test_a_comment_that_names_a_header_hides_no_text_ids(write):
    assert read_ids(write("AB-12\nAB-13  # recalled product\n")) == ["AB-12", "AB-13"]
