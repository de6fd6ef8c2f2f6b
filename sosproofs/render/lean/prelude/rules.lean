/-! ## The rules of sum-of-squares proofs -/

inductive Sign where
  | nonnegative
  | zero
  | positive
  | nonzero

/-- The term has this sign at the point `x`. -/
def Has (x : Nat → R) (sign : Sign) (t : Term) : Prop :=
  match sign with
  | .nonnegative => 0 ≤ t.eval x
  | .zero => t.eval x = 0
  | .positive => 0 < t.eval x
  | .nonzero => t.eval x ≠ 0

abbrev Nonnegative (x : Nat → R) := Has x .nonnegative
abbrev Vanishes (x : Nat → R) := Has x .zero
abbrev Positive (x : Nat → R) := Has x .positive
abbrev Nonzero (x : Nat → R) := Has x .nonzero

variable {sign : Sign}

theorem ring (h : Has x sign a) (b) (same : Equal x a b) : Has x sign b := by
  unfold Has; rw [← show _ = _ from same]; exact h

theorem enter (images a) (h : Has x sign b) (same : a.subst images = b) : Has (moved x images) sign a := by
  unfold Has; rw [← eval_subst, same]; exact h

theorem leave (images b) (h : Has (moved x images) sign a) (same : a.subst images = b) : Has x sign b := by
  unfold Has; rw [← same, eval_subst]; exact h

theorem evaluate (images a) (h : Has x sign b) (same : ((sub b (a.subst images)).cleared 1).vanishes = true) :
    Has (moved x images) sign a := enter images a (ring h _ (expand same)) rfl

theorem weaken (h : Positive x a) : Nonnegative x a := Preorder.le_of_lt h

theorem whole (n) : Nonnegative x (nat n) := OrderedRing.ofNat_nonneg n

theorem nothing : Vanishes x (nat 0) := rfl

theorem fraction (n d) (h : Nat.blt 0 n = true) : Positive x (div (nat n) d) := by
  show (0 : R) < OfNat.ofNat n / OfNat.ofNat (d.pred + 1)
  rw [Field.div_eq_mul_inv, Semiring.ofNat_eq_natCast n, Semiring.ofNat_eq_natCast (d.pred + 1)]
  exact OrderedRing.mul_pos (OrderedRing.pos_natCast_of_pos n (Nat.blt_eq.mp h))
    (Field.IsOrdered.inv_pos_iff.mpr (OrderedRing.pos_natCast_of_pos _ (Nat.succ_pos _)))

theorem square (a) : Nonnegative x (pow a 2) := OrderedRing.sq_nonneg

theorem plus (ha : Nonnegative x a) (hb : Nonnegative x b) : Nonnegative x (add a b) := by
  simp only [Has, eval] at *; grind only

theorem times (ha : Nonnegative x a) (hb : Nonnegative x b) : Nonnegative x (mul a b) :=
  OrderedRing.mul_nonneg ha hb

theorem quotient (d) (h : Nonnegative x a) : Nonnegative x (div a d) := by
  show (0 : R) ≤ _ / _
  rw [Field.div_eq_mul_inv]
  exact OrderedRing.mul_nonneg h (Field.IsOrdered.inv_nonneg_iff.mpr (OrderedRing.ofNat_nonneg _))

theorem weigh (n d) (h : Nonnegative x a) : Nonnegative x (mul (div (nat n) d) a) :=
  times (quotient d (whole n)) h

/-- Whether the term is built from squares and natural numbers, without subtraction. -/
def Term.isEvident (t : Term) : Bool :=
  t.rec (fun _ => false) (fun _ => true) (fun _ _ => false) (fun _ _ => and) (fun _ _ _ _ => false)
    (fun _ _ => and) (fun _ _ a => a) fun _ n _ => n.beq 2

theorem evident (t : Term) (h : t.isEvident = true) : Nonnegative x t := by
  induction t with
  | var | neg | sub => exact nomatch h
  | nat n => exact whole n
  | add _ _ a b => exact (Bool.and_eq_true_iff.mp h).elim fun ha hb => plus (a ha) (b hb)
  | mul _ _ a b => exact (Bool.and_eq_true_iff.mp h).elim fun ha hb => times (a ha) (b hb)
  | div _ _ a => exact quotient _ (a h)
  | pow t n => exact Nat.eq_of_beq_eq_true h ▸ square t

theorem multiple (a) (h : Vanishes x b) : Nonnegative x (mul a b) := by
  simp only [Has, eval] at *; rw [h, Semiring.mul_zero]; exact Std.le_refl 0

theorem le_iff : a.eval x ≤ b.eval x ↔ Nonnegative x (sub b a) := OrderedAdd.sub_nonneg_iff.symm
theorem lt_iff : a.eval x < b.eval x ↔ Positive x (sub b a) := OrderedAdd.sub_pos_iff.symm
theorem eq_iff : a.eval x = b.eval x ↔ Vanishes x (sub a b) := AddCommGroup.sub_eq_zero_iff.symm

def point (coordinates : List R) (i : Nat) : R := coordinates.getD i 0
