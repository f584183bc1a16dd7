"""Every figure by which netpoly chooses one way of computing. None changes an exact answer.

*Work* is counted in multiply-adds, and times are worked out from it, never read off a clock, so
that one job gets one plan on every machine. The times were measured on one core of an AMD EPYC
with AVX2, on the bnlearn networks; a choice needs only their ratios, to within a factor of two.
"""

# Kernels

LOAD_SECONDS = 0.05
"""Importing llvmlite and linking a kernel that was compiled before."""

LINK_SECONDS = 0.002
"""Linking one more."""

EXPECTED_BATCHES = 40
"""A Python program that runs one batch is taken to run this many, and so to be worth compiling.
NumPy is about so many times faster than the peers, so that batch ends no later than theirs."""

EXPECTED_PATTERNS = 1, 25
"""It is taken to run so many of the same pattern, which a sparse program serves: at its first, and
once it has come back."""

MOST_ADVANCE_SECONDS = 0.3
"""No batch waits longer than this for a program that only later ones would pay for."""

GUESS_MARGIN = 1.5
"""A look at a program may cost several batches. Until the time lost has paid for it, a guess at the
program must promise this gain."""

BUILDING_CAUTION = 0.7
"""Any other job builds a sparse program only if that takes no more than this share of its gain."""

INTERPRETED_SHARE = 0.05
"""Of what is left of a time limit: no more is lost at once for want of a kernel."""

INTERPRETER_FACTOR = 50
"""Plain Python is so many times slower than the same function as a kernel."""

INTERPRETED_ORDER_SECONDS = 2e-5
"""Plain Python orders a graph in this time for each variable of each scope."""

INTERPRETED_STEP_SECONDS = 2e-6
"""Plain Python follows one edge of a node circuit, or makes a step of d-DNNF search, in this."""

# Executors

WORK_SECONDS = 1e-9
"""A multiply-add of the upward pass, with its share of the downward one, on the sliced executor."""

SLICED_TABLE_SECONDS = 2.5e-7
"""The sliced executor shrinks, plans and gathers in this time for each table and row."""

NUMPY_TABLE_SECONDS = 1.5e-4
"""The calls of NumPy for one table, with laying out its contractions in plain Python."""

NUMPY_BLOCK_SHARE = 0.3
"""What each further block of rows takes of that again."""

NUMPY_WORK_SECONDS = 1e-8
"""NumPy makes a temporary array of all products, and so takes ten times as long as a kernel."""

MATRIX_ENTRIES = 4000
MATRIX_SHARE, LONG_LOOP_SHARE = 0.015, 0.3
"""Where a mean table has so many entries, and those are most of the work, it takes this share of
that time in a product of matrices, and that in its other loops over hundreds of rows."""

LOG_SPACE_FACTOR = 4
"""How much slower it is in logarithms."""

SPARSE_TERM_SECONDS = 1.4e-10, 3.5e-10
SPARSE_CACHED_TERMS = 6e5
"""A term for one row of a full block: up to so many terms, and once the arena leaves the cache."""

SPARSE_MATRIX_SHARE = 0.25
"""What a term of a product of matrices counts for: it shares its loads with others."""

SCALED_TERM_SECONDS = 5e-10, 8e-10
"""A term of a full block in numbers that have their own exponents, in the cache and out of it."""

SPARSE_ALONE_SECONDS = 1.2e-9
"""A term for a row that runs by itself."""

SPARSE_TERM_SHARES = 0.7, 0.12
"""The share of a tape's multiply-adds left as terms: with no zeros, and with half or more."""

SPARSE_PASSES = 2.7
"""The terms of both passes, for each of the upward one."""

SPARSE_TRY_WORK = 6
SPARSE_BUILD_WORK = 45
SPARSE_LEAST_TERMS = 5e4
"""Marking and writing out one tree, for each multiply-add and term; differentiating and scheduling
the best, for each term; and the Python around all that, in terms."""

SPARSE_ANNEALING = 200
SPARSE_TABLE_WORK = 5e4
"""A program's tree is annealed for the time of so many passes, or with that work for each table."""

SPARSE_TREE_WORK = 1.2e8
MOST_SPARSE_TREES = 6
"""Beyond that work, up to so many trees are tried: their terms differ by 3x on barley."""

SPARSE_WRITE_WORK = 4.0
"""Writing an entry costs as much as so many terms."""

MERGING_SECONDS = 5e-8, 5e-7
"""Equal rows are sought if a row takes so long for each column of evidence, and so much more: the
search then takes about a tenth of the time."""

MERGING_ENTRY_SECONDS = 5e-11
"""What a row is taken to need for each entry of the tables, before there is a plan."""

MANY_FINDINGS = 64, 500
"""Fewer rows, or fewer columns, are not worth a look at whether they will underflow."""

BATCH_ROWS = 8
"""Fewer rows do not fill enough lanes, and are not worth a look at what their evidence saves."""

PROBED_ROWS = 6
"""So many rows of a batch are planned, to tell how much work its evidence leaves."""

LIGHT_ROW_WORK = 1e6
LIGHT_TABLE_WORK = 3000
"""A single row with no more work than this, or than that a table, is run with no plan of its own,
which would take as long as the row."""

CALLS_BETWEEN_PLANS = 2048
"""After so many such rows one goes the long way, which may find a better order."""

JOBS_BETWEEN_PLANS, SECONDS_BETWEEN_PLANS = 32, 0.02
"""Like batches follow their last plan for so many jobs, or for so long."""

FEW_SETTINGS = 64
"""Up to so many rows of a joint table are quicker one by one than as a batch."""

CHUNK_SECONDS = 2e-3
"""A thread's turn: long enough to hide a call, and short enough to share evenly and to stop."""

UNROLLING_WORK = 4000, 10
"""Unrolling a node, and an entry of its table, in entries of the matrix of one step."""

STEPWISE_LEARNING_WORK = 3_000_000, 12_000
"""Following a sequence, and one of its steps, in the thirty passes of a fit; in that unit."""

STEPWISE_SCORING_SHARE = 0.1
"""What is left of that for the one pass of a score."""

ROWS_FOR_A_SOLVE = 100
"""Solving an influence diagram once more takes as long as so many rows of a batch."""

ROWS_TO_SUM_UTILITIES = 2000
"""Past so many rows for the value of information, it pays to plan for summed utilities too."""

FEW_PLAIN_ROWS = 12
"""Up to so many rows are quicker on a standby, one by one, than planned as a batch."""

# Orders

ORDER_ATTEMPT_WORK = 400.0
"""One greedy order, for each variable of each scope."""

ROW_ORDER_WORK = 1500.0
"""What an order for a single row must be able to save, for each axis of a leaf."""

ROW_ORDER_ATTEMPTS = 64
MOST_ROW_SEARCH_WORK = 3e8
"""A row's own search ends after so many orders, or so much work."""

FIRST_SEARCH_SHARE = 0.1
"""Of one pass: what is spent on its order beforehand. Ten times that gains 11% on munin1."""

LATER_SEARCH_SHARE = 0.05
"""Of all the time that a circuit has run: what goes into finding it a better order."""

MOVE_WORK = 100
"""One move of annealing."""

MOST_GREEDY_WORK = 3e7
"""Beyond this, annealing gains far more than further greedy orders."""

LEAST_ANNEALING = 2e7, 30
"""Its first round takes this work, and at least so many sweeps. Each round is as long as all the
earlier ones twice over."""

ANNEALING_FACTOR = 3
"""Annealing gets so many times a search's share, since it may gain a hundredfold."""

MOST_SEARCH_WORK = 2e9
"""About two seconds, after which the linkage instances gain little."""

MOST_SEARCH_SHARE = 0.25
"""Of `max_work`, which is small where a time limit has set it."""

HOPELESS_WORK = 1e17
"""No order that costs this much is finished, since no search would bring it within reach."""

MANY_HOPELESS_TABLES = 10_000
"""With more, a hopeless order takes up to seconds, so only the sweep is tried after the first."""

HOPELESS_FORMULA_WORK = 1e13
"""If a formula's first order costs this, d-DNNF is tried before any other is sought."""

HASTY_GAIN = 100
"""If a row's zeros make the first order so many times cheaper, the row plans for itself at once.
That saves a quarter of a second on deterministic grids, and finding out takes 5 ms."""

# Routes

EASY_WORK = 5e8
"""Under a second's worth, up to which tables run a row without a look at other routes."""

LOGICAL_ZERO_SHARE = 0.05
"""With fewer zeros among the entries of its tables, a model has nothing to gain from logic."""

FIRST_TRY_WORK = 1e10
"""d-DNNF gets this much before a thorough search for an order."""

MOST_RACED_WORK = 1.6e11
"""About what the limits on steps allow d-DNNF, so that no larger budget is worth a turn."""

HOPELESS_SHARE = 0.003
"""Of `max_work`, where it is hopeless for tables: a few seconds for decision diagrams."""

HOPELESS_SEARCH_SHARES = 0.015, 0.01
"""The same for d-DNNF on a program, alone and beside diagrams: a refusal takes under 15 s."""

HOPELESS_WORK_IN_ALL = 1.15e10
"""Those get less where a question's lowerings, plans and encoding have used up part of this."""

LEAST_HOPELESS_SEARCH = 1e9
"""What d-DNNF keeps even then, since a large model that it suits mostly needs little search."""

FRESH_BYTE_WORK = 1
"""The system hands over and clears a byte of memory in about the time of a multiply-add."""

MOST_CASES = 2**10
"""Each case of conditioning repeats most of the work, so beyond this a refusal is kinder."""

# d-DNNF

WORK_PER_SEARCH_STEP = 30
"""A step of d-DNNF search costs about 15 multiply-adds, and may take half of their time."""

ENCODING_WORK = 3e5
"""Writing the table of one gate as clauses."""

STEPS_BEFORE_SIMPLIFYING = 125
NARROW_PATIENCE = 8
"""For each literal of a formula. One with a narrow tree mostly ends soon, and gets so many times
more: about the time that simplifying it would take."""

SOLVER_PROPAGATIONS = 3e6
"""About half a second of SAT, to find a formula's constants, equal variables and definitions."""

STEPS_BEFORE_ANNEALING = 40_000_000
TREE_ANNEALING_WORK = 1e9
RESTART_GAIN = 3
"""After half a second a model's search spends about as much on annealing its tree, and starts
again if that has become so many times smaller. A simplified formula's tree is not worth it."""

JOBS_TO_COMPILE_WHOLE = 4
"""Until then d-DNNF is compiled for each job's evidence, which is easier."""

PAUSED_SEARCH_SHARE = 0.25
"""Of the memory: what a d-DNNF search may hold during another route's turn, to go on afterwards."""

# Decision diagrams

WIRED_GATE_SHARE = 0.25
"""With fewer gates among its tables, a model is no small function of its draws."""

LEAST_BDD_WORK = 5e7
"""Less than this is done before the kernels of decision diagrams are loaded."""

BDD_SHARE = 0.15
"""Of the time of tables. Diagrams mostly win by far or not at all."""

WORK_PER_BDD_STEP = 150
INTERPRETED_BDD_STEP_SECONDS = 8e-6
"""A step of a conjunction looks in a cache and in a table, and mostly waits for memory."""

LARGE_BDD_DELAY = 3
"""A budget of many seconds takes them so many times longer than it takes d-DNNF."""

FIRST_BDD_STEPS = 10_000
"""What each order gets in the first round, besides a little for each input of a gate."""

BDD_PACE_MARGIN = 3
"""An order waits while it takes so many times more steps for a merge than the quickest does."""

BDD_HEAD_START = 0.2
"""All orders together may spend a share of the budget this much larger than the best has done."""

SMOOTH_BDD_PACE = 10
"""With no more steps for a merge, diagrams grow only as the gates do, and no order does better."""

STEPS_WORTH_WALKING = 24
"""For each input of a gate. A smaller budget does not pay for orders that need their own walk."""

SMALL_BDD_NODES = 2**20
"""Up to here a store grows fourfold, since growing empties its cache; then twofold."""

WIRING_WORK = 2000
WIRING_BYTES = 200
"""What Python spends on an entry of a table, to turn it into gates."""

# Diagrams of ground rules, and splitting a query

WORK_PER_GRAPH = 3e7
"""Grounding, lowering and planning a small query of a program."""

LOWERING_WORK = 1.5e4
"""Lowering, flattening and ordering, for each atom of each ground rule."""

PLANNED_FACTOR_WORK = 7e4
"""The same for each factor of a graph that is hopeless for tables."""

LEAST_DIRECT_WORK = 9e6
"""A program that takes less to lower is seldom wide, and mostly needs no kernel at all."""

LEAST_WEIGHED_WORK = 2e6
"""Past this, a lone goal whose tables are slow is first tried on its rules, whose order is the
writer's and often suits diagrams better than the graph's does."""

RACE_WORK = 2e6
"""The Python around one compilation to decision diagrams."""

DIRECT_SHARE = 0.25
AMPLE_DIRECT_WORK = 4e8
"""Of lowering: enough for diagrams that grow with the rules. Up to the second, they get half."""

MANY_DIRECT_FINDINGS = 64
"""The diagram of so many findings together seldom grows just as the rules do."""

FEW_DIRECT_ROWS = 64
NODE_ROW_WORK = 5
"""So many rows on the circuit of diagrams cost less than lowering, at this for a node and row."""

MOST_WORK_BEFORE_SPLITTING = 1.5e8
"""Decision diagrams get this for a whole query, or as much as lowering its parts would take."""

ONE_SIDED_WORK = 5e9
MANY_WAYS = 8
"""From this work on, a lone goal is asked as evidence: as false, if it has so many ways to hold.
A side that is all but certain is of no use, which a lighter goal should not risk."""

MOST_QUARTERED = 64
"""Up to so many names with evidence are split in four, and more by the root of their number."""

# Mini-buckets

BUCKET_ENTRY_WORK = 7.0, 0.7
BUCKET_WORK = 200
"""One sweep of a mini-bucket: for each entry, and for each entry and input; and to begin it."""

BUCKET_TURN_WORK = 2e7
"""What is swept between two looks at the clock."""

PARTITION_WORK = 6000
"""Python partitions the buckets once, for each table and variable."""

OPEN_MINI_BUCKETS = 16
"""A table is tried in so many, which keeps a variable with thousands of tables quick."""

PARTICLE_WORK = 5.5, 1.0, 0.2
"""For a particle: each state that it may draw, each entry that it reads, and each axis of those."""

RESAMPLING_WORK = 15, 0.6
"""For each particle, and for each state that it has drawn."""

VISIT_WORK = 15, 1.5
"""Bounding a variable by its neighbours: for each table, and for each pass over an entry."""

CALL_WORK = 2e4
"""The Python around one call of a kernel."""

# Approximate answers. With the seed, these do decide the estimates, though not whether bounds hold.

EXACT_SHARE = 0.6, 0.65
"""Of the time limit: the work that an exact route may take on, and when it is stopped."""

APPROXIMATE_SHARE = 0.6
"""Of the time limit: the work that is planned. A slower machine too ends it, and so agrees."""

LATE_SHARE = 0.4
"""Of that, for a program or after an exact route was stopped. It fits however long that took."""

GRACE_SECONDS = 0.5
FIRST_STAGE_PARTITIONS = 5
"""What a first answer may take, even if the time is up; and what it takes, in partitions."""

NEIGHBOURHOOD_SHARES = 0.85, 0.2
WIDE_BOUNDS = 0.05
"""Of the planned work, if neighbourhoods can bound a marginal: what the stages get, and what the
neighbourhoods get if the bounds are then wider than this on average."""

FIRST_STAGE_WORK = 2e7
STAGE_GROWTH = 10
"""A first answer comes at once. Each later stage starts afresh, with so many times the work."""

ONE_WORLD_SHARE, LEAST_ONE_WORLD_WORK = 0.25, 1e9
"""Of the planned work: a search for any possible world, if the first stage has drawn none."""

ORDER_SHARE = 0.08
CANDIDATE_SHARE = 0.12
MOST_CANDIDATES = 16
"""Of a stage: searching for a narrow order, and counting the splits of up to so many others."""

TRIED_ORDERS, TRIAL_ROUNDS, FINAL_ROUNDS = 2, 2, 8
"""Those with the fewest splits are tightened a little, and the best of them further."""

TIGHTENING_SHARE = 0.45
LEAST_GAIN = 0.01
"""Of a stage: what all rounds may take. They end once the log of the bound moves less than this."""

LEAST_TIGHTENING = 1500
"""They may take this much in any case, for each variable and each entry of the model."""

PILOT_SHARE = 0.1
EVEN_SHARE = 0.05
FEW_DRAWS = 20
"""After that share of the drawing, half of the rest is resampled unless this share of the draws is
effective, and all of it if so few are. With so few, the beliefs have a say in the estimates."""

PLAIN_PARTICLES = 512
RESAMPLED_PARTICLES = 2**6, 2**14
RESAMPLED_DRAWS = 128
"""Plain particles stay in the cache. Resampled ones are as many as leaves so many draws."""

PARTICLE_MEMORY_SHARE = 0.1

# A program's drawn worlds

WORLD_BLOCK_WORK = 3e4
WORK_PER_WORLD_WORD = 18
"""The calls for a block of a program's worlds, and drawing one outcome in 64 of them."""

CACHED_WORLD_ROWS = 2**14
WORLD_ROWS = {True: (32, 5), False: (8, 3)}
"""By whether there are at most so many: the words in a signal's row, and the work to read one."""

INTERPRETED_WORLD_FACTOR = 200
LEAST_KEPT_SHARE = 1 / 256
"""If evidence keeps a smaller share of the worlds, a graph is worth its lowering."""

HUB_FACTORS, FEW_HUBS = 16, 64
TANGLED_WORK = 3e5
"""A variable in more factors is a hub. Planning takes this for each variable of a factor that joins
hubs, unless those are few."""

# Bounding

LEAST_BOUNDED_WORK = 5e7
"""An MPE that takes less by tables gets no branch and bound, whose kernels take as long to load."""

BOUNDING_SHARE = 0.25
FIRST_BOUNDING_WORK = 2e9
MOST_BOUNDING_SHARE = 0.03
"""It gets that share of the work of tables; no more than so much before a thorough search for an
order; and in all so much of `max_work`, which is half a minute."""

CRAWLING_GAP = 0.85
"""From an eighth of that on, it gives up if fourfold work has left this share of the gap."""

NODE_WORK = 1.5e5
"""The Python around one node of the search for an MPE."""

FREE_ELIMINATION_ENTRIES = 16
"""A node eliminates a variable for a table this small. Larger ones slow shifting more than help."""

MOST_NARROW_ENTRIES = 2**23
"""The tables with which a node is solved outright: a tenth of a second."""

TREE_HEAD_START_PASSES = 150
IMPROVING_SHARES = 0.2, 1.0
"""Most proofs are over after so many passes. Then annealing and the search of neighbourhoods each
get the first share of the tree's work, or the second until they have long found nothing better."""

SAT_START_WORK = 2e7
CLAUSE_WORK = 2000
PROPAGATION_WORK = 150
MOST_FORBIDDEN_ENTRIES = 2**21
"""A SAT solver: importing it, giving it a clause, and one step; and the most clauses worth that."""

# The search for an MPE or a MAP

ATTEMPT_SHARE = 0.4
"""Of a time limit: the most for any one pass, whose time is only an estimate."""

BLAMING_SECONDS = 5
"""Once evidence is known to be impossible, how long to look for the findings that make it so."""

GRACE_WORK = 3e8
"""What a first setting, and its score, may take whatever the time limit."""

PREPARING_SECONDS = 5
"""Past a time limit: how long grounding and lowering may go on, without which there is no world."""

FIRST_CYCLE_WORK = 2e7
CYCLE_WORK_BEFORE_ORDERING = 1.5e8
CYCLE_WORK_BEFORE_LOWERING = 1e9
"""With cycles cut open: one search, all before those among ordered atoms, and all before the cycles
are lowered after all."""

SMALL_CYCLES_WORK = 3e7
"""The last falls with the square of a program's `lowering_work` below this."""

LOWERED_SHARE = 0.5
"""Of the time that is left: what lowering them gets, and then the search on their graph."""

DRAWS_FOR_A_MAP = 4096
"""The worlds among which the commonest setting is sought, if they cannot be lowered."""

SMALL_MAP_WORK = 3e7
"""This takes less time than branch and bound needs to get going."""

MAP_STEP_WORK = 1e8
"""What branch and bound does between two looks at the clock."""

MANY_CAUSES = 16
CHAIN_ROWS, CHAIN_PASSES = 64, 24
"""Past so many causes, an MPE is first tried by tables on chains. So many rows share those, and
each row adds levels to them. A row that needs more passes is left to the search."""

SHARED_CHAIN_PASSES = 4
FINER_LEVELS = 3
"""After so many passes, rows share no more once a pass proves none of them. A row by itself gets
levels up to so many times finer with each pass, as far as they fit."""

PASSES_BEFORE_TANGENTS = 1
TANGENT_STEPS = tuple(4 ** (0.7**step) for step in range(14))
"""Most rows are proved before tangents would pay. Those move by these factors, a pass each."""

NARROWING_WORK, CHAIN_ENTRY_WORK = 1e9, 30
"""If a row's first pass is light, all its passes get this, and count that for making an entry."""

EXACT_LEVELS = 4
LEVEL_SPACING = 0.5
LINK_WORK = 5e4
"""A link of a noisy-max's chain keeps so many levels, or else one in each such span of their
logarithms. Python makes its table with that work."""

ROWS_OF_A_MIXED_PASS = 400
"""NumPy bounds every state of a MAP's targets in the time that a kernel takes for so many rows."""

# Queries

JOB_WORK = 3e5
CELL_WORK = 10
"""The Python around one batch, and around each variable of each of its rows."""

FEW_FINDINGS = 32
"""A row without each of so many findings costs less than planning their derivatives."""

DERIVATIVE_PASSES = 3
"""What a row of derivatives costs, in rows of posteriors."""

VARIABLE_WORK = 100
"""What a row spends on a variable, even one that its evidence slices away."""

INTEGER_COST = 100
"""Floating-point passes that take as long as one in Python's integers."""

MOST_INTEGER_WORK = 1e8
"""Some seconds of Python's integers. Past it the Boolean route is the better bet."""

# Lowering

WHOLE_GATE_ROWS = 8
"""Up to three Boolean inputs, a chain of gates is no smaller than one table."""

GUARD_CELLS = 16
"""A choice's guard is tabulated in full, so a larger one goes through a gate."""

CELLS_PER_RULE = 16
"""A table with more cells than this for each of its rules is mostly empty: gates are cheaper."""

MOST_TABULATED_ENTRIES = 2**24
"""A larger table takes longer to fill than its rules took to ground."""

LOWERED_RULE_BYTES = 700
LOWERED_ENTRY_BYTES = 32
"""The objects that a rule gives rise to; an entry's slot and value, with a copy of each."""

KEPT_RULE_BYTES = 1600
KEPT_QUESTIONS_SHARE = 0.25
"""A ground rule with its part of a graph and its plans; and the memory for earlier questions."""

FACTORING_GAIN = 5
"""How many times fewer inputs gates over many states must have, to make up for those in between."""

FEWEST_FACTORED = 8
"""Fewer bodies are not worth a look."""

BODIES_PER_TEST = 2
"""With fewer, bodies have goals of their own. Factoring then saves little, and its groups cut
across the chain that would suit the graph."""

MANY_READERS = 256
"""With fewer tests of one variable's single states, their tables are small without digits."""

# Lowering cycles

TANGLED_INPUTS = 8
"""Cycles that share fewer inputs cost little more together than apart."""

NARROW_NEIGHBOURS = 2
"""Eliminating an atom of a cycle makes a gate for each pair of neighbours; tables pay for each."""

NARROW_FEEDBACK = 1
"""Unfolding makes a copy of the cycle for each atom of the feedback set, and one more."""

WIDEST_ELIMINATION = 32
"""Beyond so many neighbours, unfolding makes fewer gates."""

MESHED_ATOMS = 8
MESHED_QUERIES = 4
"""With fewer atoms on a cycle, or fewer asked, their joint distribution is cheap."""

MOST_SWEEP_WORDS = 2**28
"""The 64-bit words of all nodes that a sweep hashes: some seconds of work, and up to a GiB."""

SWEEP_WORD_WORK = 14
"""Making and hashing one of them."""

SWEEP_ESTIMATES = 1e6, 2e9
"""With fewer nodes expected, a sweep is not worth an order along a tree; with more, gates are the
better way through a graph that is like a tree. Its cliques make the estimate far too high."""

SWEEP_ATTEMPTS = ((2**21, 0.005), (2**24, 0.06), (2**28, 0.6))
"""The words after which a sweep gives up, and the seconds of search for its order beforehand."""

MINIMIZING_WORK = 8
"""Merging a diagram's equal nodes takes about as long as so many passes over it."""

CLAUSES_PER_SHARED_INPUT = 3
SWEEP_BYTES_PER_CASE = 48
"""A sweep reads an input of many clauses again and again. It then gives way to a truth table once
it has cost as much."""

MOST_TRUTH_CASES = 2**22
MOST_TRUTH_WORK = 2**35
MOST_TRUTH_BITS = 2**31
MOST_TRUTH_OUTPUT_BITS = 2**28
"""A cycle's truth table: the joint states of its inputs; those times its clauses, which is some
seconds; times its atoms, for the tables; and times its outputs."""

MOST_DIAGRAM_ENTRIES = 2**26
MOST_DIAGRAM_WORK = 2**32
"""The potentials of one decision diagram: half a GiB of slots, and some seconds to fill them."""

DIAGRAM_ENTRY_WORK = 8
DIAGRAM_TABLE_WORK = 4096
"""Storing an entry of such a potential and using it later, and planning for one more potential."""

# Grounding

JOIN_WORTH_ORDERING = 24
JOIN_GAIN = 1.5
SMALL_PROGRAM_HEADS = 40
"""A body keeps its order unless that makes so many calls and solutions, and so many times more than
another would. Estimates are rough. A small program should ground as it reads, so there the first
figure is squared."""

MOST_ORDERED_GOALS = 32
MOST_ESTIMATED_RULES = 2_000
"""To order a longer body, or to size a predicate with more rules, costs as much as solving it."""

MOST_ESTIMATED_ROWS = 1e30
STEPS_WORTH_DIRECTING = 24
"""A closure over fewer steps is quick from either end."""

WORK_WORTH_SHARING = 24
"""A call that goes through fewer answers costs less than finding a more general one."""

FEW_CONDITIONS = 6
"""A findall with no more among its solutions makes a list for each subset, which is one table."""

# Decisions of programs

FEW_DECISION_ROWS = 2**10
"""So many settings are tried with no look at what a row costs."""

DECISION_TABLE_WORK = 2e9
"""A second or two of rows side by side. Past it, a search that can skip settings takes over."""

# Layers

MANY_ANSWERS = 256
"""From here on, a layer whose answers are conjunctions of a few atoms lowers only those atoms."""

COARSENING_GAIN = 4
"""A layer reads a parent's states by class if that saves so many terms for each one it adds."""

LAYER_CELLS = 2**20
"""The likelihoods in one job of a layer that needs a row for each answer."""

# Examples

CHARACTERS_WORTH_ARROW = 2**16
"""Python's `csv` parses fewer sooner than Arrow is imported."""

SPARSE_EXAMPLES = 8
"""Examples that observe less than one in so many of the atoms are not grounded all together."""

FEW_VARIABLES = 50
"""A graph with fewer is not worth planning twice."""

WIDE_ROW_WORK = 1e6
FAR_NARROWER = 100
PATTERNS_TRIED = 4
"""Past the first, a row costs more than grounding it by itself. Rows are then taken apart if each
is so many times narrower than all together, judging by so many patterns of observed atoms."""

PASS_ENTRIES = 50_000
LARGE_PIECE_ENTRIES = 20 * PASS_ENTRIES
"""Starting a pass takes as long as so many entries of one row. A large piece hides that."""

LEAST_PASS_ROWS = 32
"""A pass over fewer rows is no cheaper."""

PACKED_VARIABLES = 2_000
"""Small pieces share a graph up to this size: ordering one takes more than linear time."""

LENGTH_RATIO = 2.0
"""Sequences share a graph if the longest is at most so many times the shortest."""

MOST_FORMULA_LEVELS = 48
"""Each level of a closed form is a few calls of NumPy in every pass; a circuit has no such cost."""

MOST_FORMULA_VISITS = 20_000
"""Splitting an event on its choices ends at about the cost of compiling a small circuit."""

WORK_FOR_A_LIKELIHOOD = 5e8
"""Of a row. Whoever asks for RIB alone should not wait for a circuit."""

RULES_TO_TRY_BOOLEAN = 5_000
"""To encode more as clauses takes longer than RIB, whatever the work."""

# Structure

SORTED_ROW_SECONDS = 2.5e-9
COUNTED_BYTE_SECONDS = 2e-11
TERM_SECONDS = 5e-9
"""Counting a set against all variables: each row, each of its one-hot bytes, and each term."""

REFINED_ROW_SECONDS = 2e-9
SUBSET_SECONDS = 2e-8
"""The exact method: each row of each subset, and each variable of each subset."""

QUICK_EXACT_SECONDS = 0.05
"""A search over so few variables takes as long."""

INTERPRETED_COUNTING_FACTOR = 300
INTERPRETED_MOVE_SECONDS = 2e-6
"""Plain Python counts so many times more slowly, and scores one place of an order in this time."""

INTERPRETED_ENTRY_SECONDS = 1e-7
MIXTURE_LOOP_STATES = 8
MIXTURE_PASS_ENTRIES = 200_000
"""A pass for one hidden variable: an entry in plain Python; and compiled, the states that take as
long as starting a loop over them, and the entries that take as long as the Python around it."""

INTERACTION_SECONDS = 0.2
"""What goes into looking for triples in which no pair shows a dependence."""

UNINTERRUPTED_SECONDS = 0.2
"""A single thread counts this long before Python can notice Ctrl-C."""
