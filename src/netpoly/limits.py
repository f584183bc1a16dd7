"""Every stated limit of size and depth. `docs/limits.md` lists the same ones for users."""

from __future__ import annotations

MAX_FILE_BYTES = 2**30
"""A model or formula, after decompression. Tables of cases are streamed and have no limit."""

MAX_STATES = 2**15 - 1
"""States of one variable: evidence and assignments are stored as 16-bit integers."""

MAX_TABLE_ENTRIES = 2**27
"""Entries of one table of a model: 1 GiB of numbers."""

MAX_BOOLEANS = 2**22
"""Variables of a Boolean formula: a header can ask for any number, and each takes 1 KiB."""

MAX_SEARCH_BYTES = 100 * 2**30
"""Memory of one compilation to d-DNNF: more could hold more nodes than 32 bits can number."""

MAX_ENCODING_LITERALS = 2**26
"""Literals of a model's Boolean encoding, which takes about 50 bytes for each as it is built."""

MAX_MULTIPLIER_DIGITS = 100_000
"""Digits of a formula's whole multiplier: reading them takes quadratic time."""

MAX_WEIGHT_DIGITS = 4000
"""Characters, and size of the exponent, of a weight in a formula: it is read as a fraction."""

MAX_EXPANDED_WORK = 2**28
"""Products of a tape that is expanded to nodes, whose numbers must fit in 32 bits."""

MAX_MAP_SEARCH_WORK = 1e11
"""Multiply-adds of branch and bound with no time limit: a minute or two, where it could be ages."""

MAX_TABLE_VARIABLES = 32
"""Variables of one full table of a network: the most axes that every NumPy routine takes."""

MAX_NETWORK_ENTRIES = 2**27
"""Table entries and states of a whole network file: a few short lines can ask for any number."""

MAX_UNROLLED_VARIABLES = 2**22
"""Variables of a dynamic network over all its steps. Each takes about 5 KB once it is answered."""

MAX_CARRIED_STATES = 2**10
"""Joint states that filtering hands from step to step. A step takes their square, or more."""

MAX_WRITTEN_OUT_ENTRIES = 2**22
"""A noisy-max node written as a full table: with its row labels, some hundred MB of BIF."""

MAX_XML_DEPTH = 200
"""Nesting of XML elements or Netica's objects. Only GeNIe's submodels nest freely."""

MAX_ROW_CHARACTERS = 2**25
"""One row of a CSV file: a hundred times a row of 10,000 variables, and little to hold."""

MAX_SHEET_ROWS = 2**20
MAX_SHEET_COLUMNS = 2**14
"""A workbook that we write: Excel opens no larger sheet."""

MAX_GROUNDING_STEPS = 10_000_000
"""Resolution steps for one goal of a program, plus `STEPS_PER_CLAUSE` for each of its clauses.

A step takes about a microsecond, so endless grounding reaches it in about ten seconds. The setting
`max_steps` replaces it.
"""

STEPS_PER_CLAUSE = 40
"""A large program may need more steps just to look at each of its facts a few times."""

MAX_TERM_SIZE = 2**23
"""Symbols in one term, or characters in one computed atom: doubling reaches it at once."""

MAX_INTEGER_BITS = 14_000
"""An integer in a program: about 4,200 digits, which Python will still print."""

MAX_UNCERTAIN_SOLUTIONS = 18
"""Independent conditions among the solutions of one findall, if each subset is another list."""

MAX_PROGRAM_NESTING = 40
"""Files that consult one another in a chain, and queries inside queries."""

MAX_UNFOLDED_RULES = 2**20
"""Copies of rules made to unfold a program's cycle: seconds of work, and past any compiler."""

MAX_UNFOLDED_GATES = 2**15
GATES_PER_RULE = 8
"""Gates that unfold a cycle for marginals, and more for each of its rules. To plan for a tangle of
more takes over ten seconds, and decision diagrams do better on the rules themselves."""

MAX_NEGATION_CONFLICTS = 200_000
"""SAT conflicts spent on whether a cycle through negation leaves an atom undefined: seconds."""

MAX_CLOSED_WORLD_ATOMS = 5_000_000
"""Atoms of one output predicate in the closed world of one mega-example. Each is grounded."""

MAX_DEPTH_BOUND = 1_000
"""The depth bound of a learning file. A recursive clause is copied once for each level."""

MAX_TRIAL_STEPS = 500_000
"""Steps to ground one mega-example under a recursive theory with no depth bound: about a second.

Past it the objective `auto` settles for `atoms`. Asking for `joint` lifts it.
"""

MAX_WORK = 1e12
"""Multiply-adds of one upward pass for one row, over all cases of conditioning: many minutes."""

APPROXIMATE_SECONDS = 10.0
MAX_APPROXIMATE_SECONDS = 1e6
"""The time limit of an approximate answer by default, and the most that is planned for."""

MAX_SEARCH_STEPS = 6e9
"""Visits to clauses and variables when the planner compiles a model to d-DNNF: about a minute."""

MAX_BDD_STEPS = 2e8
"""Steps of conjunction, over all the orders that are tried for decision diagrams: half a minute."""

MAX_DRAWN_NODES = 500
"""Variables in a report's drawing, or nodes of a drawn circuit: more than anyone can follow."""

MAX_LIVE_TERMS = 500_000
"""Products in a live page: it then has about 7 MB, which can still be mailed."""

MAX_DRAWN_LINKS = 1_000
"""Links at which the drawn part of a model stops growing. Routing more takes many seconds."""

MAX_LEARNED_VARIABLES = 5_000
"""Columns from which a structure is learned: time and memory grow with their square."""

MAX_LEARNED_PARENTS = 15
MAX_LEARNED_TABLE = 2**18
"""Parents and entries of one table in a learned structure: a million rows support no more."""

MAX_LEARNED_CELLS = 2**25
"""Cells of all the cliques of a learned structure, so that any query on it compiles."""

MAX_LEARNED_STATES = 128
"""States to which a hidden variable may grow. The search takes longer with each."""

MAX_EXACT_VARIABLES = 25
"""Variables of the exact search for a structure, whose time and memory double with each."""

MAX_BOTTOM_LITERALS = 2_000
"""Calls and literals of one mode in one pass of a bottom clause. More offer few new refinements."""

MAX_JOIN_ROWS = 5_000_000
"""Instances of a body whose clause is searched: each takes 8 bytes a variable, several times."""
