/-! ## Strict signs, cases and quotients -/

theorem ne_iff : ¬ a.eval x = b.eval x ↔ Nonzero x (sub a b) := not_congr eq_iff
theorem not_le_iff : ¬ a.eval x ≤ b.eval x ↔ Positive x (sub a b) := Std.not_le.trans lt_iff
theorem not_lt_iff : ¬ a.eval x < b.eval x ↔ Nonnegative x (sub a b) := Std.not_lt.trans le_iff

theorem apart (h : Positive x a) : Nonzero x a := by simp only [Has] at *; grind only

theorem whole_nonzero (n) (h : Nat.blt 0 n = true) : Nonzero x (nat n) := by
  show (OfNat.ofNat n : R) ≠ 0
  rw [Semiring.ofNat_eq_natCast n]; exact cast_ne_zero (Nat.blt_eq.mp h)

theorem neg_nonzero : Nonzero x (neg a) ↔ Nonzero x a := by simp only [Has, eval]; grind only

theorem mul_nonzero : Nonzero x (mul a b) ↔ Nonzero x a ∧ Nonzero x b :=
  ⟨fun h => by simp only [Has, eval] at *; grind only, fun h zero => (Field.of_mul_eq_zero zero).elim h.1 h.2⟩

theorem pow_nonzero (n) : Nonzero x (pow a (n + 1)) ↔ Nonzero x a :=
  ⟨fun h zero => h (by rw [eval, Semiring.pow_succ, zero, Semiring.mul_zero]),
    fun h zero => h (Field.of_pow_eq_zero _ _ zero)⟩

theorem div_nonzero (d) (h : Nonzero x a) : Nonzero x (div a d) := fun zero => by
  have cancel := Field.div_mul_cancel (x := a.eval x) (whole_nonzero (x := x) (d.pred + 1) (Nat.blt_eq.mpr (Nat.succ_pos _)))
  exact h (cancel.symm.trans ((congrArg (· * _) zero).trans (Semiring.zero_mul _)))

theorem negative (n d) (h : Nonnegative x (neg (div (nat n) d))) (size : Nat.blt 0 n = true) : False := by
  have positive := fraction (x := x) n d size
  generalize div (nat n) d = c at *
  simp only [Has, eval] at h positive; grind only

theorem divide (q f) (h : Nonnegative x (mul q f)) (hq : Nonnegative x q) (nonzero : Nonzero x q) :
    Nonnegative x f := divide_cases q f h hq fun zero => (nonzero zero).elim

theorem sign_cases (q f) (above : Nonnegative x q → Nonzero x q → Nonnegative x f)
    (zero : Vanishes x q → Nonnegative x q → Nonnegative x (neg q) → Nonnegative x f)
    (below : Nonnegative x (neg q) → Nonzero x q → Nonnegative x f) : Nonnegative x f := by
  generalize Nonnegative x f = goal at *
  simp only [Has, eval] at *; grind only

theorem not_both {A B : Prop} (h : ¬(A ∧ B)) : ¬A ∨ ¬B := by grind only
theorem implication {A B : Prop} (h : A → B) : ¬A ∨ B := by grind only
theorem not_implication {A B : Prop} (h : ¬(A → B)) : A ∧ ¬B := by grind only

/-- All that a proof knows of a quotient. It does not use that Lean takes `n / 0` for 0. -/
theorem quotient_cases (q a b : Term) (h : q.eval x = a.eval x / b.eval x) :
    Vanishes x b ∨ Vanishes x (sub (mul q b) a) :=
  (Classical.em _).imp id fun nonzero => eq_iff.mp (by rw [eval, h]; exact Field.div_mul_cancel nonzero)

theorem quotient_value (f q a b : Term) (h : q.eval x = a.eval x / b.eval x) (nonzero : Nonzero x b)
    (cleared : Vanishes x (sub (mul f b) a)) : Equal x f q := by
  simp only [Has, Equal, eval] at *; grind only

theorem root_exists (roots : ∀ p : R, p ≥ 0 → ∃ r : R, r ≥ 0 ∧ r ^ 2 = p) (p : R) :
    ∃ r : R, p < 0 ∨ r ≥ 0 ∧ r ^ 2 = p :=
  (Classical.em (p < 0)).elim (fun h => ⟨0, .inl h⟩) fun h => (roots p (Std.not_lt.mp h)).imp fun _ => .inr
