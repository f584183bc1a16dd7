% Farmers irrigate in dry years, so irrigation looks harmful although it helps. cplint's notation.
:- use_module(library(pita)).
:- pita.
:- begin_lpad.
:- action irrigated/0.

year(dry):0.5 ; year(wet):0.5.

irrigated:0.9 :- year(dry).
irrigated:0.1 :- year(wet).

harvest:0.8 :- year(wet).
harvest:0.1 :- year(dry).
harvest:0.25 :- irrigated.
:- end_lpad.
