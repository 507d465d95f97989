import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from sparsechain import load
from sparsechain.cli import main
from sparsechain.grammars.space import Space
from sparsechain.grammars.system import System
from sparsechain.runtime.errors import InputError
from sparsechain.tables import read_table, write_table, writer
from tests.tables.helpers import languages, random_system, saved

CLEAN = "grammar\tsentence\n00\tS V\n01\tS V\n01\tcafé là\n1*\tV S\n"
EXPECTED = {"00": {"S V": 1}, "01": {"S V": 1, "café là": 1}, "10": {"V S": 1}, "11": {"V S": 1}}
SAME = {
    "clean": CLEAN,
    "commas": CLEAN.replace("\t", ", "),
    "semicolons": "sep=;\n" + CLEAN.replace("\t", ";"),
    "quotes": '"' + CLEAN.strip().replace("\t", '","').replace("\n", '"\n"') + '"',
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "no-break space": CLEAN.replace("café là", "café\xa0là"),
    "title": "Table 1: grammar, sentence\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\t\n\n"),
    "comments": CLEAN + "# to do\n#00\tV\n",
    "note below": CLEAN + "Source: our own\t\n\nTyped in 2020\n",
    "note with commas": CLEAN.replace("\t", ",") + "Note: a, b, c\n",
    "first and final": "a,b,sentence\nfirst,*,S V\nfirst,+,café là\nfinal,*,V S",
    "code fence": f"```\n{CLEAN}```\n",
    "joined": CLEAN + "\ufeff" + CLEAN,
    "no header": CLEAN.partition("\n")[2],
    "guarded bits": CLEAN.replace("00", '="00"').replace("01", "'01").replace("1*", "[1 *]"),
    "extras": 'Note,SENTENCE,Grammar ,force\n"two\nlines",S V,0*,x\n,café là,01\n,V S,1*',
    "binary columns": "a,b,sentence\n0,0,S V\n0,1,S V\n0,1.0,café là\n1,*,V S",
    "signs": "id,a,b,sentence,notes\n1,-,−,S V,x\n2,-,+,S V,y\n3,-,+,café là,x\n4,+,*,V S,y",
    "named values": "a,b,sentence\nright,*,V S\nleft,no,S V\nLeft.,yes,S V\nleft,YES,café là",
    "declared": "a [z|y],b [on|off],sentence\nz,*,S V\nz,Off,café là\ny,*,V S",
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_reads_like_the_clean_file(tmp_path, form):
    assert languages(read_table(saved(tmp_path, SAME[form]))) == EXPECTED


@pytest.mark.parametrize("word", ["é", "Größe", "niño", "œuf €", "à ç", "ð þ å", "“a”"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_short_files_with_few_accents(tmp_path, word, encoding):
    path = saved(tmp_path, f"grammar,sentence\n0,{word}".encode(encoding))
    assert read_table(path).sentences == (word,)


def test_gzip_and_workbooks(tmp_path):
    zipped = saved(tmp_path, gzip.compress(CLEAN.encode()), "a.tsv.gz")
    assert languages(read_table(zipped)) == EXPECTED
    book = openpyxl.Workbook()
    book.active.append(["About this workbook"])
    sheet = book.create_sheet("data")
    for line in CLEAN.splitlines():
        sheet.append([None, *line.split("\t")])
    sheet.merge_cells("B3:B4")
    book.save(tmp_path / "a.xlsx")
    assert languages(read_table(tmp_path / "a.xlsx")) == EXPECTED
    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="each hold a table"):
        read_table(tmp_path / "a.xlsx")


@pytest.mark.parametrize("name", ["a.gz", "a.xlsx"])
def test_damaged_and_missing_files(tmp_path, name):
    for path in (saved(tmp_path, gzip.compress(CLEAN.encode())[:30], name), tmp_path / "no" / name):
        with pytest.raises(InputError, match="cannot be read"):
            read_table(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("S V O\n", "line 1: found no header"),
        ("grammar,sentence\n", "no rows"),
        ("grammar,sentence\n110,a\n\n10,b\n0,c", "line 4: .*leading zeros"),
        ("grammar,sentence\n010,a\n011,a\n0110,b", "line 4: .*one for each parameter"),
        ("grammar,sentence\n1.01E+12,a", "line 2: a spreadsheet has turned"),
        ('grammar,sentence,note\n00,a,"x\ny"\n02,b', "line 4: the grammar '02' is not bits"),
        ("grammar,sentence\n00,a\n,b", "line 3: the grammar cell is empty"),
        ("grammar,sentence\n00,a\n01,", "line 3: the sentence cell is empty"),
        ("grammar,sentence\n00,well, yes", "line 2: there are 3 cells"),
        ('grammar,sentence\n00,"a\n01,b', "line 2: a quoted cell"),
        ('grammar\tsentence\n00\t"a\n01\tb"', "line 2: a quote runs on"),
        ("grammar,sentence,Sentence\n0,a,b", "compete"),
        (f"grammar,sentence\n{'*' * 70},a", "limit is 28"),
        ("grammar,sentence,weight\n0,a,1\n0,a,2", "line 3: .* on line 2"),
        ("a,b,sentence\n0,0,x\n1,l,y\n0,1,z", "line 3: b is 'l'"),
        ("a,b,sentence\n0,0,x\n1,,y\n0,1,z", "line 3: b is empty"),
        ("a,b,sentence,coder\n0,0,x,Q\n1,0,y,R\n0,1,z,Q", "'coder' may be a parameter or a remark"),
        ("grammar,sentence\n00,a\n\n01 b", "line 4: the sentence cell is empty"),
        ("grammar,sentence\n00,a\nS V", "line 3: the sentence cell is empty"),
        ("a,extra,sentence\n0,0,x\n0,1,x\n1,0,y", "'extra' may be a parameter or a remark"),
        ("a,foot,sentence\n0,iamb,x\n1,*,x", "'foot' may be a parameter or a remark"),
        ("a,weight,sentence\n0,0,x\n1,1,y", "parameter or frequencies"),
        ("8192\tDEC\tS Verb", "no CoLAG grammar"),
        ("1001001000\tDEC\tS Verb", "leading zeros"),
        ("611\tDEC\tS Verb\n611\tDE\tVerb", "line 2: 'DE' is no force"),
        (b"\x89PNG\0\0", "not a text table"),
    ],
)
def test_bad_tables_name_the_line_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(tmp_path, content))


@pytest.mark.parametrize("place", [0, 3, 4])
@pytest.mark.parametrize(
    "label",
    [
        lambda bits, sentence: "1",
        lambda bits, sentence: str(int(bits == "010")),
        lambda bits, sentence: str(int("Aux" in sentence)),
        lambda bits, sentence: ["Romance", "Germanic"][bits[2] == "1" and bits[0] == "0"],
        lambda bits, sentence: str(len(sentence.split())),
        lambda bits, sentence: ["yes", "no"][(int(bits, 2) + len(sentence)) % 3 == 0],
    ],
)
def test_a_label_with_an_unusual_title_is_never_a_parameter(tmp_path, place, label):
    clean = languages(load("gw3"))
    rows = [["spec", "comp", "v2", "sentence"]]
    rows += [[*bits, sentence] for bits in clean for sentence in clean[bits]]
    assert languages(read_table(saved(tmp_path, "\n".join(map(",".join, rows))))) == clean
    for row in rows:
        row.insert(place, "attested" if row is rows[0] else label("".join(row[:3]), row[3]))
    with pytest.raises(InputError, match="'attested' may be a parameter or a remark"):
        read_table(saved(tmp_path, "\n".join(map(",".join, rows))))


def test_parameters_that_share_no_sentence(tmp_path):
    content = "head,subject,sentence\n0,0,S V O\n0,1,V O S\n1,0,S O V\n1,1,O V S"
    assert len(read_table(saved(tmp_path, content)).grammars) == 4


def test_an_encoding_that_shows_late(tmp_path):
    late = ("0,a\n" * 5000 + "1,é\n").encode("cp1252")
    assert read_table(saved(tmp_path, late)).sentences == ("a", "é")


def test_sentences_stay_text(tmp_path):
    texts = [
        "NA",
        "null",
        "1.0",
        "1",
        "=x",
        "#a#",
        "S1",
        "s1",
        '"ta.ta',
        'a "b"',
        "a,b;c",
        "a\x85b",
    ]
    content = "sentence\tgrammar\n" + "".join(f"{text}\t0\n" for text in texts)
    assert read_table(saved(tmp_path, content)).sentences == tuple(sorted(texts))


def test_repeats_count_only_when_asked(tmp_path):
    path = saved(tmp_path, "grammar,sentence\n0,a\n0,a\n0,b")
    assert read_table(path).frequencies is None
    assert languages(read_table(path, count_repeats=True)) == {"0": {"a": 2, "b": 1}}
    path = saved(tmp_path, "grammar;sentence;weight\n0;a;0,5\n0;a;0,5\n1;a;3")
    assert languages(read_table(path)) == {"0": {"a": 0.5}, "1": {"a": 3}}
    assert languages(read_table(path, count_repeats=True)) == {"0": {"a": 1}, "1": {"a": 3}}


def test_many_values_and_names(tmp_path):
    content = "language,foot,size,sentence\nWeri,none,10,a\nKoya,iamb,2,a\n,trochee,*,b\n,*,3,c"
    system = read_table(saved(tmp_path, content))
    assert [(parameter.name, parameter.values) for parameter in system.space.parameters] == [
        ("foot", ("iamb", "none", "trochee")),
        ("size", ("2", "3", "10")),
    ]
    assert {name: system.space.text(code) for name, code in system.names.items()} == {
        "Weri": "12",
        "Koya": "00",
    }
    assert sorted(languages(system)) == ["00", "01", "11", "12", "20", "21", "22"]


@pytest.mark.parametrize(
    ("row", "sentence"),
    [
        ("611\tQ\tAux S Verb", "Q Aux S Verb"),
        ('611\t3\t"Q"\t"Aux S Verb"\t8', "Q Aux S Verb"),
        ('"0001001100011"\t"Q"\t"Aux S Verb"\t611\t3\t8', "Q Aux S Verb"),
        ("0001001100011\tQ    \tAux S Verb      ", "Q Aux S Verb"),
        ('0001001100011\tQ  \tAux S Verb  \t(CP ("Aux")) 611\t3\t8', "Q Aux S Verb"),
        ("grammar,force,sentence\n611,Q,Aux S Verb", "Q Aux S Verb"),
        ("611  \t3  \t8  ", "3"),
    ],
)
def test_colag_layouts(tmp_path, row, sentence):
    system = read_table(saved(tmp_path, row + "\r\n"))
    assert (system.grammars.tolist(), system.sentences) == ([611], (sentence,))
    assert system.space.parameters[-1].name == "QInv"


@pytest.mark.parametrize(
    ("name", "rows"), [("EngFrJapGerm", 540), ("EngFrJapGerm_original", 540), ("orig4", 420)]
)
def test_real_colag_files(shared, name, rows):
    system = read_table(shared / f"data/colag/{name}.txt", count_repeats=True)
    sentences, counts = system.weighted_language(611)
    assert system.grammars.tolist() == [584, 611, 2253, 3856]
    assert (len(sentences), counts.sum()) == (360, rows)


def written(system, **options):
    stream = io.StringIO()
    write_table(system, stream, **options)
    return stream.getvalue()


@pytest.mark.parametrize("seed", range(36))
@pytest.mark.parametrize("weighted", [False, True])
def test_written_tables_read_back(tmp_path, monkeypatch, seed, weighted):
    monkeypatch.setattr(writer, "BATCH_ROWS", 4)
    system = random_system(seed, weighted)
    expected = languages(system)
    again = read_table(saved(tmp_path, written(system)))
    assert languages(again) == expected
    assert (again.frequencies is not None) == weighted
    assert again.space == system.space
    code = int(system.grammars[-1])
    text, one = system.space.text(code), written(system, grammar=code)
    assert all(line.startswith(text + "\t") for line in one.splitlines()[1:])
    assert languages(read_table(saved(tmp_path, one))) == {text: expected[text]}


def test_awkward_sentences_read_back_and_are_no_formulas(tmp_path):
    texts = ["=1+1", "-x", "@a", "+wh", '"a', '"a"', "a\tb", "a\nb", "=a\tb", 'a"b', "sentence"]
    rows = np.arange(len(texts))
    system = System.from_rows("a", Space.binary(1), texts, rows, rows * 0, rows * 0)
    assert "\t =1+1\n" in written(system)
    assert read_table(saved(tmp_path, written(system))).digest == system.digest


def test_languages_command(tmp_path):
    path = str(saved(tmp_path, CLEAN))
    whole = CliRunner().invoke(main, ["languages", path])
    assert whole.stdout == "grammar\tsentence\n00\tS V\n01\tS V\n1*\tV S\n01\tcafé là\n"
    one = CliRunner().invoke(main, ["languages", path, "--grammar", "id:2"])
    assert one.stdout == "grammar\tsentence\n10\tV S\n"


@pytest.mark.parametrize("name", ["gw3", "xbar:5"])
def test_names_read_back(tmp_path, name):
    system = load(name)
    again = read_table(saved(tmp_path, written(system)))
    assert (again.space, again.names) == (system.space, system.names)
    assert {line.count("\t") for line in written(system).splitlines()[1:]} == {1}
    assert languages(again) == languages(system)


@pytest.mark.parametrize("bits", [3, 9])
def test_judgements_of_patterns_may_not_overlap(tmp_path, bits):
    rows = [f"{number:0{bits}b}*,a,{number % 2}" for number in range(2**bits)]
    content = "\n".join(["grammar,sentence,grammatical", *rows])
    assert read_table(saved(tmp_path, content)).grammar_count == 2**bits
    with pytest.raises(InputError, match="line 4: 'a' is marked both in and out"):
        read_table(saved(tmp_path, f"{content}\n{2:0{bits}b}1,a,1"))


def test_a_legend_with_awkward_names(tmp_path):
    one, names = np.zeros(1, int), {"A: b": 0, '=x "y"': 3, "a, b; c": 1}
    system = System.from_rows("a", Space.binary(2), ["*a"], one, one, one, names=names)
    again = read_table(saved(tmp_path, written(system)))
    assert (again.digest, again.names) == (system.digest, names)
    with pytest.raises(InputError, match="line 1: the title '# grammar 00: a' does not fit"):
        read_table(saved(tmp_path, "grammar,sentence,# grammar 00: a\n0,a"))


def test_a_frame_reads_like_its_file():
    frame = pd.read_csv(io.StringIO(CLEAN), sep="\t", dtype=str)
    for table in (frame, frame.set_index("grammar"), frame[::-1], pd.DataFrame(frame.to_numpy())):
        assert languages(read_table(table)) == EXPECTED
    with pytest.raises(InputError, match=r"DataFrame, position 0: .*dtype=str"):
        read_table(pd.DataFrame({"grammar": [1, 10], "sentence": ["a", "b"]}))
    with pytest.raises(InputError, match="position 1: the sentence cell is empty"):
        read_table(pd.DataFrame({"grammar": ["0", "1"], "sentence": ["a", None]}))


@pytest.mark.parametrize("row", [["#REF!", "#REF!"], ["01", "#N/A"], ["#NAME?", "b"]])
def test_an_error_cell_is_refused_by_name(tmp_path, row):
    rows, book = [["grammar", "sentence"], ["00", "a"], row], openpyxl.Workbook()
    for cells in rows:
        book.active.append(cells)
    book.save(tmp_path / "a.xlsx")
    for path in (tmp_path / "a.xlsx", saved(tmp_path, "\n".join(map(",".join, rows)))):
        with pytest.raises(InputError, match=r" 3: a cell holds the error #[RN]"):
            read_table(path)


def test_a_lone_surrogate_is_refused_before_anything_is_written():
    frame = pd.DataFrame({"grammar": ["0"], "sentence": ["a\ud800"]}, dtype=object)
    stream = io.StringIO()
    with pytest.raises(InputError, match=r"a\\ud800"):
        write_table(read_table(frame), stream)
    assert not stream.getvalue()
