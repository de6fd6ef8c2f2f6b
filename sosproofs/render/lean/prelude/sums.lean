/-! ## Finite sums, and the values of arrays and indices -/

variable {R : Type u} [Field R]

def sum {n : Nat} (f : Fin n → R) : R := (List.ofFn f).sum

theorem sum_succ {n} (f : Fin (n + 1) → R) : sum f = f 0 + sum fun i : Fin n => f i.succ := by
  rw [sum, List.ofFn_succ]; rfl

theorem sum_congr {n} {f g : Fin n → R} (h : ∀ i, f i = g i) : sum f = sum g := congrArg sum (funext h)

theorem sum_linear {n} (c : R) (f g : Fin n → R) : (sum fun i => f i + c * g i) = sum f + c * sum g := by
  induction n with
  | zero => show (0 : R) = 0 + c * 0; grind only
  | succ n rest => rw [sum_succ, rest, sum_succ f, sum_succ g]; clear rest; grind only

theorem sum_const (n) (c : R) : (sum fun _ : Fin n => c) = n * c := by
  induction n with
  | zero => rw [Semiring.natCast_zero, Semiring.zero_mul]; rfl
  | succ n rest => rw [sum_succ, rest, Semiring.natCast_succ]; clear rest; grind only

theorem sum_mul {n} (c : R) (f : Fin n → R) : (sum fun i => c * f i) = c * sum f := by
  simpa only [sum_const, Semiring.mul_zero, AddCommMonoid.zero_add] using sum_linear c (fun _ => 0) f

theorem sum_apart {n} (j : Fin n) (f : Fin n → R) : (sum fun i => if i = j then 0 else f i) = sum f - f j := by
  induction n with
  | zero => exact j.elim0
  | succ n rest =>
    rw [sum_succ, sum_succ f]
    cases j using Fin.cases with
    | zero => simp only [Fin.succ_ne_zero, if_true, if_false]; clear rest; grind only
    | succ j =>
      simp only [Fin.succ_inj, (Fin.succ_ne_zero j).symm, if_false]
      rw [rest j fun i => f i.succ]; clear rest; grind only

/-- Ranges are numbered, and so are the variables, and the arrays and indices of each range. -/
structure Data (R : Type u) where
  size : Nat → Nat
  scalar : Nat → R
  array : (r : Nat) → Nat → Fin (size r) → R

def Places (w : Data R) := (r : Nat) → Nat → Fin (w.size r)

variable {w : Data R}

def isIndex (r i s k : Nat) : Bool := (s.beq r).rec false (k.beq i)

theorem isIndex_iff {r i s k} : isIndex r i s k = true ↔ s = r ∧ k = i := by
  rw [← Nat.beq_eq, ← Nat.beq_eq (x := k), isIndex]; cases s.beq r <;> simp

/-- The same places, but for the index `i` of the range `r`. -/
def Places.set (p : Places w) (r i : Nat) (v : Fin (w.size r)) : Places w := fun s k =>
  ⟨bif isIndex r i s k then v else p s k, by
    cases h : isIndex r i s k
    · exact (p s k).isLt
    · exact (isIndex_iff.mp h).1 ▸ v.isLt⟩

theorem set_same (p : Places w) (r i v) : p.set r i v r i = v :=
  Fin.ext (by simp only [Places.set, isIndex_iff.mpr ⟨rfl, rfl⟩, cond_true])

theorem set_other (p : Places w) {r i s k} (v) (h : isIndex r i s k = false) : p.set r i v s k = p s k :=
  Fin.ext (by simp only [Places.set, h, cond_false])

theorem set_self (p : Places w) (r i) : p.set r i (p r i) = p := by
  funext s k
  cases h : isIndex r i s k
  · exact set_other p _ h
  · obtain ⟨rfl, rfl⟩ := isIndex_iff.mp h; exact set_same ..

def Data.product (w : Data R) (r) (v : Fin (w.size r)) : List Nat → R
  | [] => 1
  | a :: rest => w.array r a v * w.product r v rest

/-- A size, with the arrays and the free indices that belong to it. -/
structure Range (R : Type u) where
  size : Nat
  positive : size ≥ 1
  arrays : List (Fin size → R)
  indices : List (Fin size)

def Range.pick (ranges : List (Range R)) (r : Nat) : Range R := ranges.getD r ⟨1, Nat.le_refl 1, [], []⟩

def data (scalars : List R) (ranges : List (Range R)) : Data R :=
  ⟨fun r => (Range.pick ranges r).size, (scalars.getD · 0), fun r a => (Range.pick ranges r).arrays.getD a fun _ => 0⟩

def places (scalars : List R) (ranges : List (Range R)) : Places (data scalars ranges) :=
  fun r i => (Range.pick ranges r).indices.getD i ⟨0, (Range.pick ranges r).positive⟩
