/-! ## Dividing by a denominator `q` -/

theorem divide_cases (q f) (h : Nonnegative x (mul q f)) (hq : Nonnegative x q)
    (zeros : Vanishes x q → Nonnegative x f) : Nonnegative x f := by
  have signs := OrderedRing.mul_nonneg_iff.mp h
  simp only [Has] at *; clear h; grind only

theorem divide_positive (q f n d) (h : Nonnegative x (mul (add q (div (nat n) d)) f)) (hq : Nonnegative x q)
    (floor : Nat.blt 0 n = true) : Nonnegative x f := by
  have positive := fraction (x := x) n d floor
  refine divide_cases _ f h (plus hq (weaken positive)) fun zero => ?_
  generalize div (nat n) d = c at *
  simp only [Has, eval] at hq positive zero; clear h; grind only

theorem divide_stengle (q f k) (h : Nonnegative x (sub (mul q f) (pow (pow f k) 2))) (hq : Nonnegative x q) :
    Nonnegative x f := by
  simp only [Has, eval] at *
  refine Classical.byContradiction fun negative => ?_
  have product : q.eval x * f.eval x ≤ 0 := OrderedRing.mul_nonpos_of_nonneg_of_nonpos hq (by clear h; grind only)
  have even := OrderedRing.sq_pos (a := f.eval x ^ k) fun zero =>
    negative (by rw [Field.of_pow_eq_zero _ _ zero]; exact Std.le_refl 0)
  generalize (f.eval x ^ k) ^ 2 = s, q.eval x * f.eval x = t at *
  grind only
