% The predicates that every program may call without defining them. A program's own definition
% of a name replaces the one here for the program, but not for the clauses of this file.

% Control

% A ground goal has no answers to choose among, so it may lie on a cycle.
once(Goal) :- ( ground(Goal) -> \+ \+ call(Goal) ; call(Goal) -> true ).
ignore(Goal) :- ( call(Goal) -> true ; true ).
on_fail(Goal, Otherwise) :- ( call(Goal) ; \+ call(Goal), call(Otherwise) ).
forall(Condition, Action) :- \+ ( call(Condition), \+ call(Action) ).
_ ^ Goal :- call(Goal).
dif(A, B) :- ( A \= B -> true ; A \== B, '$refuse'('dif/2 needs its arguments bound') ).
apply(Closure, Extra) :- Goal =.. [call, Closure|Extra], call(Goal).
db(Goal) :- call(Goal).

% ProbLog's own. Tables change no answer, so it does nothing to turn them off.

possible(Goal) :- '$possible'(Goal).
nocache(_, _).
module(_, _).
cmd_args([]).
numbervars(Term, Copy) :- '$numbered'('$Var', 0, Term, Copy, _).
numbervars(Term, Start, Result) :-
    (   '$problog' -> '$numbered'('$Var', Start, Term, Result, _)
    ;   '$numbered'('$VAR', Start, Term, Term, Result)
    ).
sample_uniform1(Key, Values, Value) :-
    Values \= [], '$uniform'(Key, Values, Drawn), Value = Drawn.
'$uniform'(_Key, Values, Value) : uniform(Value, Values).
try_call(Goal) :- '$try'(Goal).
call_nc(Goal) :- call(Goal).

% ProbLog's scopes. One is a ground term that says which clauses it has.

find_scope(Head, '$scope'(Marked)) :-
    ( callable(Head) -> '$numbered'('$Var', 0, Head, Marked, _) ; '$refuse'('find_scope/2 needs a head') ).
create_scope(Scope, Scope) :- '$in_scope'(Scope, true).
call_in_scope(Scope, Goal) :- '$in_scope'(Scope, Goal).
subquery_in_scope(Scope, Goal, Chance) :- subquery(call_in_scope(Scope, Goal), Chance).
subquery_in_scope(Scope, Goal, Chance, Evidence) :-
    subquery(call_in_scope(Scope, Goal), Chance, [call_in_scope(Scope, maplist(call, Evidence))]).
subquery_in_scope(Scope, Goal, Chance, Evidence, _, _) :-
    subquery_in_scope(Scope, Goal, Chance, Evidence).

% Its library(scope), which is about atoms Name:Atom. The loader makes this a clause of theirs.

'$scoped'(Name, Goal) :- nonvar(Goal), ( Goal = (A, B), Name:A, Name:B ; try_call(Goal) ).
'$scoped'(Name, Goal) :- nonvar(Name), \+ is_list(Name), [Name]:Goal.
'$scoped'(Names, Goal) :-
    '$proper'(Names),
    (   member(Name, Names), Name:Goal
    ;   same_length(Names, Order), clause(Order:_, _), ground(Order), permutation(Names, Order), Order:Goal
    ).

% Its library(aggregate) and library(collect).

aggregate(Function, Value, Group, Goal, (Group, Result)) :-
    all(Group-Value-Goal, Goal, Found),
    maplist(arg(1), Found, Pairs), enum_groups(Pairs, Group, Values),
    call(Function, Values, Result).
sum(List, Sum) :- sum_list(List, Sum).
avg(List, Mean) :- sum_list(List, Sum), length(List, Count), Mean is Sum / Count.
min(List, Min) :- min_list(List, Min).
max(List, Max) :- max_list(List, Max).
(Goal => Collector) :-
    ( Collector = Group/Way -> true ; Group = none, Way = Collector ),
    Way =.. [Name|Arguments], atom_concat(collect_, Name, Predicate),
    apply(Predicate, [Goal, Group|Arguments]).
collect_list(Goal, Value, Values) :- collect_list(Goal, none, Value, Values).
collect_list(Goal, Group, Value, Values) :- collectgroup(Goal, Value, Group, Values).
collectgroup(Goal, Value, Group, Values) :-
    all_or_none(Group-Value, Goal, Pairs), enum_groups(Pairs, Group, Values).

% ProbLog's library(string). Its results are atoms.

concat(Parts, Whole) :- join('', Parts, Whole).
lst2str(Parts, Whole) :- join('', Parts, Whole).
str2lst(Text, Characters) :- atom_chars(Text, Characters).
str2int(Text, Number) :-
    (   atom_number(Text, Read), integer(Read) -> Number = Read
    ;   '$refuse'('str2int/2 needs the text of an integer')
    ).
sub_string(Text, Before, Length, After, Part) :-
    sub_atom(Text, Start, Length, Rest, Atom),
    (   '$problog'
    ->  sub_atom(Text, 0, Start, _, Before), sub_atom(Text, _, Rest, 0, After), Part = Atom
    ;   Before = Start, After = Rest,
        ( var(Part) -> atom_string(Atom, Part) ; atom_string(Part, Same), atom_string(Atom, Same) )
    ).

% All solutions

findall(Template, Goal, List, Tail) :- findall(Template, Goal, Found), append(Found, Tail, List).
all(Template, Goal, List) :- all_or_none(Template, Goal, List), List \== [].
all_or_none(Template, Goal, List) :- '$answers'(Template, Goal, Found), list_to_set(Found, List).

bagof(Template, Goal, List) :-
    '$free'(Goal, Template, Plain, Free),
    findall(Free-Template, Plain, Pairs),
    '$group'(Pairs, Free, List).
setof(Template, Goal, Set) :-
    '$free'(Goal, Template, Plain, Free),
    '$answers'(Free-Template, Plain, Pairs),
    '$group'(Pairs, Free, List),
    sort(List, Set).

'$free'(Goal, Bound, Plain, Free) :-
    (   nonvar(Goal), Goal = Local^Inner
    ->  '$free'(Inner, Bound-Local, Plain, Free)
    ;   Plain = Goal,
        term_variables(Bound, Own), term_variables(Own-Goal, All), append(Own, Free, All)
    ).
'$group'(Pairs, Key, Values) :-
    keysort(Pairs, Sorted), group_pairs_by_key(Sorted, Groups), member(Key-Values, Groups).

aggregate_all(count, Goal, Count) :- findall(x, Goal, List), length(List, Count).
aggregate_all(sum(X), Goal, Sum) :- findall(X, Goal, List), sum_list(List, Sum).
aggregate_all(max(X), Goal, Max) :- '$answers'(X, Goal, List), max_list(List, Max).
aggregate_all(min(X), Goal, Min) :- '$answers'(X, Goal, List), min_list(List, Min).
aggregate_all(bag(X), Goal, List) :- findall(X, Goal, List).
aggregate_all(set(X), Goal, Set) :- '$answers'(X, Goal, List), sort(List, Set).
aggregate_all(Kind, _, _) :-
    \+ memberchk(Kind, [count, sum(_), max(_), min(_), bag(_), set(_)]),
    '$refuse'('aggregate_all/3 supports count, sum, max, min, bag and set').

% ProbLog's library(cut): cut(r(A)) calls r(I,A) for the smallest I that succeeds.
% Its library(control) is given the list of those to try.

cut(Goal) :- cut(Goal, _).
cut(Goal, Numbers) :- '$proper'(Numbers), cut(Goal, Numbers, _).
cut(Goal, Index) :-
    \+ '$proper'(Index),
    Goal =.. [Name|Arguments],
    Rule =.. [Name, Number|Arguments],
    findall(Number, clause(Rule, _), Numbers),
    sort(Numbers, Ordered),
    '$first'(Ordered, Name, Arguments, Index).
cut(Goal, Numbers, Index) :- Goal =.. [Name|Arguments], '$first'(Numbers, Name, Arguments, Index).

'$first'([Number|Later], Name, Arguments, Index) :-
    Rule =.. [Name, Number|Arguments],
    (   call(Rule), Index = Number
    ;   \+ call(Rule), '$first'(Later, Name, Arguments, Index)
    ).

% Lists

member(Item, List) :- ( '$proper'(List) -> '$member'(Item, List) ; '$open_member'(Item, List) ).
'$open_member'(Item, [Item|_]).
'$open_member'(Item, [_|Rest]) :- '$open_member'(Item, Rest).
memberchk(Item, List) :- ( '$proper'(List) -> '$member'(Item, List), ! ; '$insert'(Item, List) ).
'$insert'(Item, [First|Rest]) :- ( Item = First -> true ; '$insert'(Item, Rest) ).

append([], List, List).
append([First|Rest], List, [First|Joined]) :- append(Rest, List, Joined).
append([], []).
append([List|Lists], Joined) :-
    (   '$proper'(List), var(Joined)
    ->  append(Lists, Rest), append(List, Rest, Joined)
    ;   append(List, Rest, Joined), append(Lists, Rest)
    ).
prefix(Part, Whole) :- append(Part, _, Whole).

select(Item, [Item|Rest], Rest).
select(Item, [Other|Rest], [Other|Left]) :- select(Item, Rest, Left).
selectchk(Item, List, Rest) :- ( select(Item, List, Left) -> Rest = Left ).
select(Old, [Old|Rest], New, [New|Rest]).
select(Old, [Other|Rest], New, [Other|Changed]) :- select(Old, Rest, New, Changed).
selectchk(Old, List, New, Changed) :- ( select(Old, List, New, Other) -> Changed = Other ).

head([First|_], First).
nth0(Index, List, Item) :- '$nth'(0, Index, List, Item).
nth1(Index, List, Item) :- '$nth'(1, Index, List, Item).
nth0(Index, List, Item, Rest) :-
    (   '$proper'(List) -> '$take'(Index, List, Item, Rest)
    ;   append(Before, [Item|After], List), length(Before, Index), append(Before, After, Rest)
    ).
nth1(Index, List, Item, Rest) :- nth0(Before, List, Item, Rest), Index is Before + 1.
nextto(A, B, [A, B|_]).
nextto(A, B, [_|Rest]) :- nextto(A, B, Rest).
last([Item], Item).
last([_, Second|Rest], Item) :- last([Second|Rest], Item).
proper_length(List, Length) :- '$proper'(List), length(List, Length).
make_list(Length, Item, List) :- findall(Item, between(1, Length, _), List).
sub_list(List, Before, Length, After, Part) :-
    append(Before, Rest, List), append(Part, After, Rest), length(Part, Length).
same_length([], []).
same_length([_|As], [_|Bs]) :- same_length(As, Bs).

reverse(List, Reversed) :-
    (   '$proper'(List) -> '$reversed'(List, Reversed)
    ;   '$proper'(Reversed) -> '$reversed'(Reversed, List)
    ;   '$reverse'(List, [], Reversed)
    ).
'$reverse'([], Reversed, Reversed).
'$reverse'([First|Rest], Done, Reversed) :- '$reverse'(Rest, [First|Done], Reversed).

permutation(List, Order) :-
    ( '$proper'(List) -> '$permutation'(List, Order) ; '$permutation'(Order, List) ).
'$permutation'([], []).
'$permutation'(List, [First|Rest]) :- select(First, List, Left), '$permutation'(Left, Rest).

flatten(Tree, List) :- '$flatten'(Tree, [], Flat), List = Flat.
'$flatten'(Tree, After, List) :-
    (   Tree == [] -> List = After
    ;   nonvar(Tree), Tree = [First|Rest] -> '$flatten'(Rest, After, Later), '$flatten'(First, Later, List)
    ;   List = [Tree|After]
    ).

delete([], _, []).
delete([First|Rest], Item, Kept) :-
    ( First \= Item -> Kept = [First|Left] ; Kept = Left ), delete(Rest, Item, Left).
subtract([], _, []).
subtract([First|Rest], Out, Kept) :-
    ( memberchk(First, Out) -> Kept = Left ; Kept = [First|Left] ), subtract(Rest, Out, Left).
intersection([], _, []).
intersection([First|Rest], In, Kept) :-
    ( memberchk(First, In) -> Kept = [First|Left] ; Kept = Left ), intersection(Rest, In, Left).
union(As, Bs, Union) :- subtract(As, Bs, Only), append(Only, Bs, Union).
subset([], _).
subset([First|Rest], Set) :- memberchk(First, Set), subset(Rest, Set).
is_set(List) :- '$proper'(List), list_to_set(List, Set), Set == List.

sum_list(List, Sum) :- '$fold'(List, +, 0, Sum).
sumlist(List, Sum) :- sum_list(List, Sum).
max_list([First|Rest], Max) :- Start is First, '$fold'(Rest, max, Start, Max).
min_list([First|Rest], Min) :- Start is First, '$fold'(Rest, min, Start, Min).
'$fold'([], _, Value, Value).
'$fold'([First|Rest], Function, Sofar, Value) :-
    Expression =.. [Function, Sofar, First], Next is Expression, '$fold'(Rest, Function, Next, Value).
max_member(Max, List) :- msort(List, Sorted), last(Sorted, Max).
min_member(Min, List) :- msort(List, [Min|_]).

pairs_keys_values([], [], []).
pairs_keys_values([Key-Value|Pairs], [Key|Keys], [Value|Values]) :-
    pairs_keys_values(Pairs, Keys, Values).
pairs_keys(Pairs, Keys) :- pairs_keys_values(Pairs, Keys, _).
pairs_values(Pairs, Values) :- pairs_keys_values(Pairs, _, Values).
group_pairs_by_key([], []).
group_pairs_by_key([Key-Value|Pairs], Groups) :-
    group_pairs_by_key(Pairs, Later),
    (   Later = [Same-Values|Rest], Same =@= Key
    ->  Same = Key, Groups = [Key-[Value|Values]|Rest]
    ;   Groups = [Key-[Value]|Later]
    ).
enum_groups(Pairs, Key, Group) :-
    maplist(arg(1), Pairs, Keys), maplist(arg(2), Pairs, Values), enum_groups(Keys, Values, Key, Group).
groupby([], []).
groupby([[Key|Value]|Rows], Groups) :-
    groupby(Rows, Later),
    (   Later = [[Key, Values]|Rest] -> append(Values, [Value], All), Groups = [[Key, All]|Rest]
    ;   Groups = [[Key, [Value]]|Later]
    ).
zip([], [], []).
zip([A|As], [B|Bs], [(A, B)|Pairs]) :- zip(As, Bs, Pairs).
unzip(Pairs, As, Bs) :- zip(As, Bs, Pairs).

% ProbLog's random selection: one draw for each Id and list.

select_uniform(Id, Values, Value, Rest) :-
    '$select_uniform'(Id, Values, Value, Place), nth0(Place, Values, _, Rest).
select_weighted(Id, Pairs, Value, Rest) :-
    zip(Weights, Values, Pairs), select_weighted(Id, Weights, Values, Value, Rest).
select_weighted(Id, Weights, Values, Value, Rest) :-
    '$select_weighted'(Id, Weights, Values, Value, Place), nth0(Place, Values, _, Rest).

% The same with the item's place for the rest, which takes as long to make as the list.

'$select_uniform'(Id, Values, Value, Place) :-
    findall(1, member(_, Values), Weights), '$select_weighted'(Id, Weights, Values, Value, Place).
'$select_weighted'(Id, Pairs, Value, Place) :-
    zip(Weights, Values, Pairs), '$select_weighted'(Id, Weights, Values, Value, Place).
'$select_weighted'(Id, Weights, Values, Value, Place) :-
    sum_list(Weights, Total),
    Total > 0,
    zip(Weights, Values, Pairs),
    findall((At-Item):Weight/Total, nth0(At, Pairs, (Weight, Item)), Chances),
    '$draw'(Id, Chances, Drawn),
    Drawn = Place-Value.
'$draw'(_Id, Chances, Value) : discrete(Value, Chances).

% Higher order. The goals may be uncertain.

maplist(_, []).
maplist(Goal, [A|As]) :- call(Goal, A), maplist(Goal, As).
maplist(_, [], []).
maplist(Goal, [A|As], [B|Bs]) :- call(Goal, A, B), maplist(Goal, As, Bs).
maplist(_, [], [], []).
maplist(Goal, [A|As], [B|Bs], [C|Cs]) :- call(Goal, A, B, C), maplist(Goal, As, Bs, Cs).
maplist(_, [], [], [], []).
maplist(Goal, [A|As], [B|Bs], [C|Cs], [D|Ds]) :-
    call(Goal, A, B, C, D), maplist(Goal, As, Bs, Cs, Ds).
foldl(_, [], Value, Value).
foldl(Goal, [A|As], Sofar, Value) :- call(Goal, A, Sofar, Next), foldl(Goal, As, Next, Value).
foldl(_, [], [], Value, Value).
foldl(Goal, [A|As], [B|Bs], Sofar, Value) :-
    call(Goal, A, B, Sofar, Next), foldl(Goal, As, Bs, Next, Value).
foldl(_, [], [], [], Value, Value).
foldl(Goal, [A|As], [B|Bs], [C|Cs], Sofar, Value) :-
    call(Goal, A, B, C, Sofar, Next), foldl(Goal, As, Bs, Cs, Next, Value).
foldl(_, [], [], [], [], Value, Value).
foldl(Goal, [A|As], [B|Bs], [C|Cs], [D|Ds], Sofar, Value) :-
    call(Goal, A, B, C, D, Sofar, Next), foldl(Goal, As, Bs, Cs, Ds, Next, Value).
foldl_noinit(_, [], []).
foldl_noinit(Goal, [First|Rest], Value) :- foldl(Goal, Rest, First, Value).
scanl(Goal, As, Start, Values) :- '$scan'(Goal, [As], Start, Values).
scanl(Goal, As, Bs, Start, Values) :- '$scan'(Goal, [As, Bs], Start, Values).
scanl(Goal, As, Bs, Cs, Start, Values) :- '$scan'(Goal, [As, Bs, Cs], Start, Values).
scanl(Goal, As, Bs, Cs, Ds, Start, Values) :- '$scan'(Goal, [As, Bs, Cs, Ds], Start, Values).
'$scan'(Goal, Lists, Start, Values) :-
    ( '$problog' -> Values = Later ; Values = [Start|Later] ), '$scanned'(Goal, Lists, Start, Later).
'$scanned'(_, Lists, _, []) :- maplist(=([]), Lists).
'$scanned'(Goal, Lists, Sofar, [Next|Later]) :-
    maplist('$split', Lists, Items, Rests),
    append(Items, [Sofar, Next], Arguments),
    apply(Goal, Arguments),
    '$scanned'(Goal, Rests, Next, Later).
'$split'([First|Rest], First, Rest).
convlist(_, [], []).
convlist(Goal, [A|As], [B|Bs]) :- call(Goal, A, B), convlist(Goal, As, Bs).
convlist(Goal, [A|As], Bs) :- \+ call(Goal, A, _), convlist(Goal, As, Bs).

partition(_, [], [], []).
partition(Goal, [A|As], [A|In], Out) :- call(Goal, A), partition(Goal, As, In, Out).
partition(Goal, [A|As], In, [A|Out]) :- \+ call(Goal, A), partition(Goal, As, In, Out).
partition(_, [], [], [], []).
partition(Goal, [A|As], [A|Less], Same, More) :- call(Goal, A, <), partition(Goal, As, Less, Same, More).
partition(Goal, [A|As], Less, [A|Same], More) :- call(Goal, A, =), partition(Goal, As, Less, Same, More).
partition(Goal, [A|As], Less, Same, [A|More]) :- call(Goal, A, >), partition(Goal, As, Less, Same, More).
include(Goal, List, In) :- partition(Goal, List, In, _).
exclude(Goal, List, Out) :- partition(Goal, List, _, Out).

% PRISM's switches. The loader gives each msw/2 the identity of its draw.

'$msw'(Switch, _Draw, Value) : discrete(Value, Chances) :- '$switch'(Switch, Chances).
'$switch'(Switch, Chances) :-
    (   values(Switch, Values) -> true ; '$refuse'('msw/2 names a switch that has no values/2') ),
    length(Values, Count),
    (   '$set_sw'(Switch, Probabilities) -> true
    ;   findall(1/Count, member(_, Values), Probabilities)
    ),
    (   maplist('$chance', Values, Probabilities, Chances) -> true
    ;   '$refuse'('set_sw/2 needs one probability for each value of its switch')
    ).
'$chance'(Value, Probability, Value:Probability).
