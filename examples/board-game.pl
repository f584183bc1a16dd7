% A token moves by the throw of a three-sided die. A snake on square 4 leads back to square 1.
1/3::roll(T,1); 1/3::roll(T,2); 1/3::roll(T,3).

square(0,0).
square(T,S) :-
    T > 0, Before is T-1, square(Before,From), roll(T,Pips),
    Lands is From+Pips,
    slide(Lands,S).

slide(Lands,S) :- ( Lands =:= 4 -> S = 1 ; S = Lands ).

threes(Turns,Count) :- findall(T, (between(1,Turns,T), roll(T,3)), Found), length(Found,Count).

query(square(2,_)).
