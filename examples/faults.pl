% Why does the press stop? t(_) marks a probability to learn.
t(_)::worn_belt.
t(_)::low_oil.
0.02::power_cut.                 % known from the supplier, so fixed

t(_)::overheats :- low_oil.
t(0.5)::stops :- worn_belt.      % 0.5 is only where the search starts
t(0.5)::stops :- overheats.
stops :- power_cut.
