"""Layers give what enumeration and plain torch give, in value and in gradient."""

import copy
import pickle
import re

import numpy as np
import pytest

import netpoly
from netpoly import InputError, Program
from tests.logic.worlds import Worlds, program_text, random_program
from tests.support import EXAMPLES

torch = pytest.importorskip("torch")

from netpoly.torch import Layer  # noqa: E402

DIGIT = "nn(net,[X],Y,[0,1,2,3,4,5,6,7,8,9])::digit(X,Y).\n"
ADD = DIGIT + "add(A,B,Z) :- digit(A,U), digit(B,V), Z is U+V."
ENGINES = [
    {},
    {"executor": "sparse"},
    {"executor": "sliced"},
    {"executor": "numpy"},
    {"compiler": "ddnnf"},
]
close = torch.testing.assert_close


def adder(**settings):
    return Layer(Program(ADD, **settings), "add(a,b,Z)", ["digit(a,_)", "digit(b,_)"])


def chances(*shape, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(*shape, generator=generator, dtype=torch.float64).softmax(-1)


def sums(first, second):
    pairs = (first[:, :, None] * second[:, None, :]).flatten(1)
    totals = (torch.arange(first.shape[1])[:, None] + torch.arange(second.shape[1])).flatten()
    return pairs.new_zeros(len(pairs), int(totals.max()) + 1).index_add(1, totals, pairs)


def same_gradients(ours, theirs, inputs):
    """Both are log-probabilities, which are weighed with both signs where they are finite."""
    close(ours, theirs)
    is_possible = theirs.isfinite()
    weights = chances(theirs.numel()).reshape(theirs.shape).log() + np.log(theirs.numel())
    gradients = [
        torch.autograd.grad((each * weights)[is_possible].sum(), inputs, retain_graph=True)
        for each in (ours, theirs)
    ]
    close(*gradients)


def log(probabilities):
    return torch.where(probabilities > 0, probabilities.clamp(min=1e-300).log(), -torch.inf)


def check_gradients(layer, inputs, answer=None):
    def call(*tensors):
        own = {"logits": tensors[-1]} if layer.logits is not None else {}
        given = tensors[: len(inputs)]
        output = torch.func.functional_call(layer, own, given, {"answer": answer})
        return output[output.isfinite()]

    tensors = [each.detach().clone().requires_grad_() for each in (*inputs, *layer.parameters())]
    assert torch.autograd.gradcheck(call, tensors, fast_mode=True)


@pytest.mark.parametrize("engine", ENGINES, ids=str)
@pytest.mark.parametrize("rows", [1, 20])
@pytest.mark.parametrize("is_certain", [False, True])
def test_addition(engine, rows, is_certain):
    layer, digits = adder(**engine), chances(2, rows, 10)
    if is_certain:
        digits[0], digits[1, :, :3] = torch.eye(10)[torch.arange(rows) % 10], 0
    digits.requires_grad_()
    assert layer.answers == [f"add(a,b,{total})" for total in range(19)]
    expected, own = log(sums(*digits)), (torch.arange(rows) + 5) % 19
    same_gradients(layer(*digits), expected, digits)
    same_gradients(layer(*digits, answer=own), expected[torch.arange(rows), own], digits)


def test_an_answer_too_light_for_a_double():
    digits = torch.full((2, 9, 10), 1e-200, dtype=torch.float64)
    digits[..., 0] = 1
    output = adder()(*digits.requires_grad_())
    assert output[0, 18].item() == pytest.approx(-400 * np.log(10))
    (gradient,) = torch.autograd.grad(output[:, 18].sum() + output[:, 0].sum(), digits)
    assert gradient[0, 0, [0, 9]].tolist() == pytest.approx([1, 1e200])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_type_follows_the_inputs(dtype):
    digits = chances(2, 3, 10).to(dtype).requires_grad_()
    output = adder()(*digits)
    close(output, sums(*digits.double()).log().to(dtype))
    output.sum().backward()
    assert digits.grad.dtype == dtype


@pytest.mark.parametrize(
    ("dtype", "gap"), [(torch.float32, 50), (torch.bfloat16, 50), (torch.float16, 8)]
)
def test_a_saturated_softmax_gets_its_gradient(dtype, gap):
    logits = torch.tensor([[0, -gap, *[-4 * gap] * 8]], dtype=dtype, requires_grad=True)
    digit = logits.softmax(-1)
    adder()(digit, digit, answer=[2]).sum().backward()
    close(logits.grad, torch.tensor([[-2, 2, *[0] * 8]], dtype=dtype), atol=0.02, rtol=0)


def test_a_scaled_loss_still_overflows():
    digits = chances(2, 1, 10).half().requires_grad_()
    (adder()(*digits, answer=[0]) * 60_000).sum().backward()
    assert digits.grad.isinf().any()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_softmax_may_sum_to_1_as_its_type_rounds(dtype):
    layer = Layer(Program("0.1::a; 0.1::b; 0.1::c."), "a", ["a", "b", "c"])
    heads = chances(3, 50).T.softmax(-1).to(dtype).T
    close(layer(*heads)[:, 0], heads[0].log())
    with pytest.raises(InputError, match="above 1"):
        layer(*heads * 1.03)


def test_evidence_that_is_stated_twice():
    text = "0.3::a. 0.4::b. 0.5::c. d :- a ; b ; c. evidence(d). evidence(d). evidence(c,false)."
    given = torch.tensor([0.3], dtype=torch.float64)
    assert Layer(Program(text), "a", "a")(given).exp().item() == pytest.approx(0.3 / 0.58)
    with pytest.raises(netpoly.ImpossibleEvidence):
        Layer(Program("0.3::a. 0.5::c. evidence(c). evidence(c,false)."), "a", "a")(given)


def test_inside_a_compiled_function():
    layer, logits = adder(), chances(2, 3, 10).log().requires_grad_()
    compiled = torch.compile(lambda given: layer(*given.softmax(-1)), backend="eager")
    same_gradients(compiled(logits), sums(*logits.softmax(-1)).log(), logits)


def test_no_rows():
    digits = torch.empty(2, 0, 10, requires_grad=True)
    for answer, shape in (None, (0, 19)), (torch.empty(0, dtype=torch.long), (0,)):
        output = adder()(*digits, answer=answer)
        output.sum().backward()
        assert output.shape == shape


@pytest.mark.parametrize("seed", range(30))
def test_random_programs(seed):
    """The inputs `in(0)` to `in(2)` stand for choices of the program, which enumeration judges."""
    rng = np.random.default_rng(seed)
    ground = random_program(rng, negation=0.15 * (seed % 2), cyclic=seed % 2 == 0)
    text, learn = program_text(ground), seed % 3 == 0
    links = (
        "a0 :- in(0), a1. a2 :- in(1). a3 :- in(2), \\+ in(0). a5 :- side(x). a4 :- \\+ side(y)."
    )
    if seed % 2:
        links = links.replace(", a1", "")
    links += " evidence(seen). p(0.4)::seen. seen :- a3, side(x)." * (seed % 4 < 2)
    neural = f"{text}{links} nn(n,[X])::in(X) :- between(0,2,X). nn(m,[],Y,[x,y,z])::side(Y)."
    names = list(ground.atoms)
    program = Program(neural, **ENGINES[seed % len(ENGINES)])
    layer = Layer(program, names, ["in(_)", "side(_)"], learn=learn)
    inputs = chances(9, 3, seed=seed), chances(9, 3)
    output = layer(*inputs).detach().exp()
    facts = " ".join(f"{p}::in({n})." for n, p in enumerate(inputs[0][0].tolist()))
    sides = "; ".join(f"{p}::side({n})" for n, p in zip("xyz", inputs[1][0].tolist(), strict=True))
    learned = re.sub(r" nn\(n,.*", "", layer.model().parsed.text.content)
    expected = Program(f"{learned} {facts} {sides}.").infer(names)
    assert output[0].tolist() == pytest.approx([expected[name]["true"] for name in names])
    check_gradients(layer, inputs)
    check_gradients(layer, inputs, torch.arange(9) % 6)


@pytest.mark.parametrize("seed", range(10))
def test_joint_answers_against_all_worlds(seed):
    ground = random_program(np.random.default_rng(seed), cyclic=False)
    layer, worlds = Layer(Program(program_text(ground)), list(ground.atoms)), Worlds(ground)
    pairs = torch.cartesian_prod(torch.arange(6), torch.arange(6))
    expected = [worlds.probability(dict.fromkeys(pair, True)) for pair in pairs.tolist()]
    assert layer(answer=pairs).exp().tolist() == pytest.approx(expected, abs=1e-6)


def random_network(rng, **settings):
    network = netpoly.Network(**settings)
    for number in range(6):
        parents = [f"v{each}" for each in rng.permutation(number)[:2]]
        shape = [*(len(network.states(parent)) for parent in parents), rng.integers(2, 4)]
        table = rng.random(shape) * (rng.random(shape) > 0.2)
        table[..., 0] += 0.1
        table /= table.sum(-1, keepdims=True)
        network.add(f"v{number}", list("abc"[: shape[-1]]), table, parents)
    return network


@pytest.mark.parametrize("seed", range(15))
def test_random_networks(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, **ENGINES[seed % len(ENGINES)])
    first, second, *others = rng.permutation(network.variables).tolist()
    query = [second, *others[:2]]
    layer = Layer(network, query, [first, second], learn=seed % 2 == 0)
    inputs = [3 * chances(9, len(network.states(name))) for name in (first, second)]
    soft = {first: inputs[0][0].tolist(), second: inputs[1][0].tolist()}
    found = network.infer(query, soft=soft)
    expected = {f"{name}={state}": p for name in query for state, p in found[name].items()}
    output = layer(*inputs)[0].exp().tolist()
    assert dict(zip(layer.answers, output, strict=True)) == pytest.approx(expected)
    check_gradients(layer, inputs)
    check_gradients(layer, inputs, torch.arange(9) % len(layer.answers))


def test_gradients_of_facts_and_evidence_at_0_and_1():
    layer = Layer(Program("0.5::a. 0.5::b. c :- a. c :- \\+ b."), "c", ["a", "b"])
    a, b = facts = torch.tensor([[0, 1, 1, 0.3], [0, 0, 1, 1]], requires_grad=True)
    same_gradients(layer(a, b)[:, 0], log(1 - (1 - a) * b), facts)
    network = netpoly.Network().add("Rain", ["yes", "no"], [0.2, 0.8])
    network.add("Lawn", ["wet", "dry"], [[0.9, 0.1], [0.0, 1.0]], ["Rain"])
    seen = torch.eye(2, dtype=torch.float64, requires_grad=True)
    joint = seen @ seen.new_tensor([[0.18, 0.0], [0.02, 0.8]])
    expected = log(joint) - joint.sum(1, keepdim=True).log()
    same_gradients(Layer(network, "Rain", "Lawn")(seen), expected, seen)


def test_columns_stand_as_the_program_has_them():
    text = (
        "nn(net,[X],Y,[dog,cat])::pet(X,Y). 0.1::e(b). 0.2::e(a). 0.2::x; 0.3::y. q :- \\+x, \\+y."
    )
    layer = Layer(Program(text), ["q", "pet(i,cat)", "e(a)"], ["pet(i,_)", "e(_)", "y", "x"])
    assert layer.inputs["pet(i,_)"] == ("pet(i,dog)", "pet(i,cat)")
    assert layer.inputs["e(_)"] == ("e(b)", "e(a)")
    inputs = [torch.tensor([row]) for row in ([0.9, 0.1], [0.3, 0.4], [0.5], [0.25])]
    assert layer(*inputs).exp().tolist() == [pytest.approx([0.25, 0.1, 0.4])]
    with pytest.raises(InputError, match=r"row 0, the probability of y or x is 1\.4"):
        layer(*inputs[:3], torch.tensor([0.9]))


def test_many_answers_that_are_conjunctions():
    carries = """
        column(I,S) :- digit(a(I),U), digit(b(I),V), carry(I,C), S is U+V+C.
        carry(0,0). carry(I,C) :- I > 0, J is I-1, column(J,S), C is S//10.
        place(I,D) :- column(I,S), D is S mod 10.
        sum(Z) :- place(0,A), place(1,B), place(2,C), carry(3,D), Z is A+10*B+100*C+1000*D.
    """
    names = [f"digit({number}({place}),_)" for number in "ab" for place in (2, 1, 0)]
    layer, digits = Layer(Program(DIGIT + carries), "sum(Z)", names), chances(6, 2, 10)
    digits.requires_grad_()
    numbers = [torch.einsum("ri,rj,rk->rijk", *own).flatten(1) for own in digits.split(3)]
    expected = log(torch.nn.functional.pad(sums(*numbers), (0, 1)))
    same_gradients(layer(*digits), expected, digits)
    same_gradients(layer(*digits, answer=[18, 1998]), expected[[0, 1], [18, 1998]], digits)
    assert layer(*digits, answer=[1999, 0]).isfinite().tolist() == [False, True]
    assert layer(*digits, answer=[[7, 7], [7, 8]]).isfinite().tolist() == [True, False]


def train(layer, *inputs, answer):
    optimizer = torch.optim.LBFGS(layer.parameters(), line_search_fn="strong_wolfe")

    def loss():
        optimizer.zero_grad()
        value = -layer(*inputs, answer=answer).mean()
        value.backward()
        return value

    optimizer.step(loss)


def test_a_program_learns_its_marked_clauses():
    torch.manual_seed(0)
    text = "nn(n,[X])::on(X). t(_)::works. 0.5::luck. lit :- on(a), works, luck. dark :- \\+ lit."
    layer = Layer(Program(text), ["lit", "dark"], "on(a)", learn=True)
    train(layer, torch.ones(10), answer=[0] * 3 + [1] * 7)
    assert layer.model().infer("works")["works"]["true"] == pytest.approx(0.6, abs=1e-3)
    assert layer.model().infer("luck")["luck"]["true"] == 0.5


def test_a_network_learns_its_tables_and_is_copied_whole():
    network = netpoly.Network().add("A", ["x", "y", "z"], [0.5, 0.5, 0])
    network.add("B", ["u", "v"], [0.5, 0.5])
    layer = Layer(network, ["A", "B"], learn=True)
    train(layer, answer=[[0, 3]] * 2 + [[1, 3]] * 7 + [[1, 4]])
    assert layer.model().table("A").tolist() == pytest.approx([0.2, 0.8, 0], abs=1e-3)
    assert network.table("A").tolist() == [0.5, 0.5, 0]
    loaded = Layer(network, ["A", "B"], learn=True)
    loaded.load_state_dict(layer.state_dict())
    for twin in loaded, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)):
        close(twin(), layer())


def test_a_program_layer_is_copied_whole():
    layer, digits = adder(), chances(2, 9, 10)
    output = layer(*digits)
    for twin in copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)):
        close(twin(*digits), output)


def test_a_layer_that_learns_a_rule_can_be_pickled():
    layer = Layer(Program("0.5::a. t(0.25)::b :- a."), "b", "a", learn=True)
    twin = pickle.loads(pickle.dumps(layer))
    assert twin(torch.ones(1)).exp().item() == pytest.approx(0.25)
    assert twin.model().infer("b")["b"]["true"] == pytest.approx(0.125)


GOOD = torch.full((3, 10), 0.1)


def spoilt(value):
    tensor = GOOD.clone()
    tensor[1, 4] = value
    return tensor


@pytest.mark.parametrize(
    ("inputs", "answer", "message"),
    [
        ([GOOD], None, "each of its 2 inputs"),
        ([GOOD, GOOD.T], None, r"digit\(b,_\) must have the shape \(rows, 10\).*got \(10, 3\)"),
        ([GOOD, GOOD[0]], None, "must have the shape"),
        ([GOOD, GOOD[:2]], None, "same number of rows"),
        ([GOOD, GOOD.numpy()], None, "must be a tensor"),
        ([GOOD, spoilt(-2)], None, r"row 1 digit\(b,4\) is -2; pass probabilities"),
        ([spoilt(torch.nan), GOOD], None, r"row 1 digit\(a,4\) is NaN"),
        ([spoilt(torch.inf), GOOD], None, "is inf"),
        ([GOOD, GOOD], [0, 1], "answer has 2"),
        ([GOOD, GOOD], [0, 19, 1], "row 1 is 19"),
        ([GOOD, GOOD], [0, 1, -1], "row 2 is -1"),
        ([GOOD, GOOD], torch.ones(3), "whole numbers"),
        ([GOOD, GOOD], torch.ones(3, dtype=torch.bfloat16), "whole numbers"),
        ([GOOD, GOOD], [[0], [0, 1], [1]], "whole numbers"),
        ([GOOD, GOOD.to_sparse()], None, "dense tensor"),
        ([GOOD, GOOD.to("meta")], None, "holds its numbers"),
        ([GOOD, GOOD], 3, "answer must have the shape"),
    ],
)
def test_wrong_calls(inputs, answer, message):
    with pytest.raises(InputError, match=message):
        adder()(*inputs, answer=answer)


@pytest.mark.parametrize(
    ("text", "query", "inputs", "message"),
    [
        (ADD, "add(a,b,Z)", ["digit(a,_)"], r"digit\(b,0\) gets its probability from nn"),
        (ADD, "digit(a,_)", ["digit(a,0)"], r"digit\(a,1\) is left out"),
        (ADD, "digit(a,_)", ["digit(a,_)", "digit(a,X)"], "twice"),
        (ADD, "add(a,b,Z)", ["digits(a,_)"], "digits/2"),
        (ADD, None, ["digit(a,_)"], "needs a query"),
        ("0.5::a(1).", "a(X), X > 1", [], "no answer"),
        ("0.5::a. b :- a.", "b", ["b"], "b is that of none"),
        ("0.5::a. 0.2::a.", "a", ["a"], "a is that of 2"),
        ("t(_)::a.", "a", [], "no value yet"),
        ("?::a.", "a", [], "decisions"),
        ("0.5::a. b :- subquery(a,P), P > 0.3.", "b", ["a"], "query inside a clause"),
    ],
)
def test_wrong_layers(text, query, inputs, message):
    with pytest.raises(InputError, match=message):
        Layer(Program(text), query, inputs)


def test_impossible_soft_evidence_names_its_row():
    layer = Layer(netpoly.Network().add("A", ["x", "y"], [1, 0]), "A", "A")
    with pytest.raises(netpoly.ImpossibleEvidence, match="row 1"):
        layer(torch.eye(2))


def test_digits_are_learned_from_their_sums():
    import runpy

    assert runpy.run_path(str(EXAMPLES / "digit_sums.py"))["learn"](steps=300) > 0.85


def test_a_network_with_decisions_is_refused():
    with pytest.raises(netpoly.InputError, match="with decisions is no layer, and 'Go' is one"):
        Layer(netpoly.Network().add_decision("Go", ["yes", "no"]), "Go")
