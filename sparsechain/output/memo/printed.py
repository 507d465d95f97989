"""What the memo prints, mistakes included. It is compared with results, and never enters one."""

from fractions import Fraction

# L1 to L8.
NAMES = ("VOS-V2", "VOS+V2", "OVS-V2", "OVS+V2", "SVO-V2", "SVO+V2", "SOV-V2", "SOV+V2")
MatrixRows = dict[int, dict[int, str]]

SHARED_WITH_L5 = (0, 6, 0, 3, 12, 6, 2, 3)
MATRIX_L5: MatrixRows = {
    1: {1: "1/2", 2: "1/6", 5: "1/3"},
    2: {2: "1"},
    3: {3: "3/4", 4: "1/12", 7: "1/6"},
    4: {2: "1/12", 4: "11/12"},
    5: {5: "1"},
    6: {5: "1/6", 6: "5/6"},
    7: {5: "5/18", 7: "2/3", 8: "1/18"},
    8: {6: "1/12", 7: "1/36", 8: "8/9"},
}
LIMIT_L5: MatrixRows = {
    1: {2: "1/3", 5: "2/3"},
    2: {2: "1"},
    3: {2: "1/3", 5: "2/3"},
    4: {2: "1"},
    **{row: {5: "1"} for row in range(5, 9)},
}

# The sentences of L1 that share the chances a, b, c and d. Its others share the rest.
SETS = (
    ("Adv V S",),
    ("Adv V O S", "Adv Aux V S"),
    ("Adv V O1 O2 S", "Adv Aux V O S", "Adv Aux V O1 O2 S"),
    ("V S",),
)
DISTRIBUTIONS = {
    "uniform": ("1/12", "2/12", "3/12", "1/12"),
    "a = 0.99": ("0.99", "1e-4", "1e-4", "1e-4"),
    "a = 0.9999": ("0.9999", "1e-6", "1e-6", "1e-6"),
}


def table_1(a: Fraction, b: Fraction, c: Fraction, d: Fraction) -> MatrixRows:
    """The matrix for target L1, from the chances of the four sets."""
    thirds: dict[int, dict[int, Fraction | int]] = {
        1: {1: 3},
        2: {1: 1 - a - b - c, 2: 2 + a + b + c},
        3: {1: 1 - a - d, 3: 2 + a + d - b, 4: b},
        4: {2: c, 3: d, 4: 3 - c - d},
        5: {1: 1, 5: 2 - a, 6: a},
        6: {2: b + c, 6: 3 - b - c},
        7: {3: a + d, 7: 3 - 2 * a - d, 8: a},
        8: {4: b, 8: 3 - b},
    }
    return {row: {k: str(Fraction(x, 3)) for k, x in to.items()} for row, to in thirds.items()}


# By (target, start): the chance of failure, and whether the start is a sink.
TABLE_2 = {
    ("OVS-V2", "SVO-V2"): ("0.5", False),
    ("OVS-V2", "SVO+V2"): ("1.0", True),
    ("OVS-V2", "SOV-V2"): ("0.15", False),
    ("OVS-V2", "SOV+V2"): ("1.0", True),
    ("SVO-V2", "VOS-V2"): ("0.33", False),
    ("SVO-V2", "VOS+V2"): ("1.0", True),
    ("SVO-V2", "OVS-V2"): ("0.33", False),
    ("SVO-V2", "OVS+V2"): ("1.0", False),
    ("SOV-V2", "VOS-V2"): ("0.33", False),
    ("SOV-V2", "VOS+V2"): ("1.0", True),
    ("SOV-V2", "OVS-V2"): ("0.08", False),
    ("SOV-V2", "OVS+V2"): ("1.0", True),
}
PROBLEM_PAIRS, HOPELESS_PAIRS = "12", "6"

# By (learner, distribution), for target L1: the worst start's mean and standard deviation.
TIMES = {
    ("tla", "uniform"): ("34.8", "22.3"),
    ("tla", "a = 0.99"): ("4.5e4", "3.3e4"),
    ("tla", "a = 0.9999"): ("4.5e6", "3.3e6"),
    ("random-walk", "uniform"): ("9.6", "10.1"),
}
EIGENVALUES = {("tla", "uniform"): "0.94", ("random-walk", "uniform"): "0.89"}
GAPS = {("tla", "a = 0.99"): 1e-4, ("tla", "a = 0.9999"): 1e-6}
# The sentences that the TLA needs, in words and as the range that we take the words to allow.
SENTENCES = {
    "uniform": ("100 to 200", 100, 200),
    "a = 0.99": ("of order 100,000", 10**4.5, 10**5.5),
    "a = 0.9999": ("up to 50 million", 0, 5e7),
}
