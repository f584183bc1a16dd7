% Which rooms of a house are damp? Each model is one house. The data are made up.
:- use_module(library(slipcover)).
:- sc.

:- begin_in.
damp(Room):0.5 :- leak(Room).
damp(Room):0.5 :- under(Room, Other), leak(Other).
damp(Room):0.5 :- room(Room).
:- end_in.

:- begin_bg.
under(Lower, Upper) :- above(Upper, Lower).
:- end_bg.

output(damp/1).
input_cw(room/1).
input_cw(leak/1).
input_cw(under/2).

% Every room that a model does not list as damp is a negative example.
modeh(*, damp(+place)).
modeb(*, room(+place)).

fold(train, [alder, birch, cedar, elm]).
fold(test, [fir, oak]).

begin(model(alder)).
room(attic). room(bath). room(hall). room(kitchen).
above(attic, bath). above(bath, kitchen).
leak(bath).
damp(bath). damp(kitchen).
end(model(alder)).

begin(model(birch)).
room(attic). room(bedroom). room(cellar). room(study).
above(attic, bedroom). above(attic, study).
leak(attic).
damp(attic). damp(cellar).
end(model(birch)).

begin(model(cedar)).
room(bath). room(hall). room(kitchen). room(pantry).
above(bath, hall). above(kitchen, pantry).
leak(bath). leak(kitchen).
damp(kitchen). damp(pantry).
end(model(cedar)).

begin(model(elm)).
room(bath). room(bedroom). room(hall). room(kitchen). room(study).
above(bath, kitchen).
leak(bath).
damp(bath).
end(model(elm)).

begin(model(fir)).
room(attic). room(bath). room(hall). room(kitchen).
above(attic, bath). above(attic, hall).
leak(attic).
damp(attic). damp(bath).
end(model(fir)).

begin(model(oak)).
room(bath). room(cellar). room(hall). room(kitchen).
above(kitchen, cellar).
leak(kitchen).
damp(kitchen).
end(model(oak)).
