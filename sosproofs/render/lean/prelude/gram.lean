/-! ## Large Gram matrices

To test that a matrix is `LLᵀ`, each vector is packed into one integer, as its digits in a large base.
A row then costs as many operations as `L` has columns, where entry by entry it would cost their square. -/

namespace Gram
attribute [local instance] Ring.intCast

def integer : Int → Term
  | .ofNat n => nat n
  | .negSucc n => neg (nat (n + 1))

def linear : List Int → List Term → Term
  | a :: u, b :: basis => add (mul (integer a) b) (linear u basis)
  | _, _ => nat 0

/-- A row holds the coefficient of a square, and then those of the products with later elements. -/
def form : List Term → List (List Int) → Term
  | b :: basis, row :: rows => add (mul b (linear row (b :: basis))) (form basis rows)
  | _, _ => nat 0

def packed (base : Nat) (u : List Int) : Int := u.rec 0 fun a _ rest => a.add (rest.mul base)
def size (u : List Int) : Nat := u.rec 0 fun a _ rest => a.natAbs.add rest

def addMultiple (c : Int) : List Int → List Int → List Int
  | [], v => v
  | a :: u, v => (c * a + v.headD 0) :: addMultiple c u v.tail

/-- Each vector's tail, times twice its head, is added to `start`. -/
def crossTerms (start : List Int) (vectors : List (List Int)) : List Int :=
  vectors.rec start fun u _ rest => addMultiple (2 * u.headD 0) u.tail rest

def total (f : Int → List Int → Int) (vectors : List (List Int)) : Int :=
  vectors.rec 0 fun u _ rest => u.rec rest fun a tail _ => (f a tail).add rest

def isRow (base : Nat) (vectors : List (List Int)) : List Int → Bool
  | [] => false
  | d :: row => d = total (fun a _ => a.mul a) vectors
    ∧ packed base row = 2 * total (fun a u => a.mul (packed base u)) vectors
    ∧ size row + 2 * total (fun a u => a.natAbs.mul (size u)) vectors < base

def isProduct (base : Nat) : List Term → List (List Int) → List (List Int) → Bool
  | [], _, _ => true
  | _ :: basis, row :: rows, vectors => isRow base vectors row && isProduct base basis rows (vectors.map .tail)
  | _, _, _ => false

def dot (x : Nat → R) (u : List Int) (basis : List Term) : R := (linear u basis).eval x

theorem dot_nil (basis) : dot x [] basis = 0 := by cases basis <;> rfl
theorem dot_empty (u) : dot x u [] = 0 := by cases u <;> rfl

theorem dot_cons (u b basis) : dot x u (b :: basis) = (u.headD 0 : Int) * b.eval x + dot x u.tail basis := by
  match u with
  | [] => simp only [dot_nil, List.headD, List.tail, Ring.intCast_zero, Semiring.zero_mul, Semiring.add_zero]
  | .ofNat n :: u => exact congrArg (· * _ + _) (Ring.intCast_ofNat n).symm
  | .negSucc n :: u =>
    exact congrArg (· * _ + _) ((Ring.intCast_neg _).trans (congrArg _ (Ring.intCast_ofNat (n + 1)))).symm

theorem dot_addMultiple (c u v basis) : dot x (addMultiple c u v) basis = (c : R) * dot x u basis + dot x v basis := by
  induction u generalizing v basis with
  | nil => rw [addMultiple, dot_nil, Semiring.mul_zero, AddCommMonoid.zero_add]
  | cons a u rest =>
    cases basis <;> simp only [addMultiple, dot_empty, dot_cons, List.headD_cons, List.tail_cons, rest,
      Ring.intCast_add, Ring.intCast_mul] <;> clear rest <;> grind only

theorem packed_cons (base a u) : packed base (a :: u) = a + packed base u * base := rfl
theorem size_cons (a u) : size (a :: u) = a.natAbs + size u := rfl

theorem measure_addMultiple (base c u v) : packed base (addMultiple c u v) = c * packed base u + packed base v
    ∧ size (addMultiple c u v) ≤ c.natAbs * size u + size v := by
  induction u generalizing v with
  | nil => exact ⟨by show _ = c * 0 + _; simp [addMultiple], Nat.le_add_left ..⟩
  | cons a u rest =>
    have split : packed base v = v.headD 0 + packed base v.tail * base ∧ size v = (v.headD 0).natAbs + size v.tail := by
      cases v <;> simp [packed, size]
    have triangle := Int.natAbs_add_le (c * a) (v.headD 0)
    have ⟨same, less⟩ := rest v.tail
    simp only [addMultiple, packed_cons, size_cons, split, same, Int.natAbs_mul, Nat.mul_add] at triangle ⊢
    exact ⟨by clear rest less triangle split same; grind only, by omega⟩

theorem measure_crossTerms (base start vectors) :
    packed base (crossTerms start vectors) = packed base start + 2 * total (fun a u => a.mul (packed base u)) vectors
    ∧ size (crossTerms start vectors) ≤ size start + 2 * total (fun a u => a.natAbs.mul (size u)) vectors := by
  induction vectors with
  | nil => simp [crossTerms, total]
  | cons u vectors rest => cases u with
    | nil => exact rest
    | cons a u =>
      have ⟨same, less⟩ := measure_addMultiple base (2 * a) u (crossTerms start vectors)
      rw [Int.natAbs_mul, Nat.mul_assoc] at less
      rw [Int.mul_assoc] at same
      show packed base (addMultiple (2 * a) u (crossTerms start vectors)) = _ + 2 * (a * _ + total _ vectors)
        ∧ (size (addMultiple (2 * a) u (crossTerms start vectors)) : Int) ≤ _ + 2 * ((a.natAbs * _ : Nat) + total _ vectors)
      change _ ≤ 2 * _ + _ at less
      omega

/-- A number whose digits are smaller than the base is zero only if they all are. -/
theorem dot_of_packed {base u} (zero : packed base u = 0) (small : size u < base) (basis) : dot x u basis = 0 := by
  induction u generalizing basis with
  | nil => exact dot_nil _
  | cons a u rest =>
    rw [packed_cons] at zero; rw [size_cons] at small
    have head : a = 0 := Int.eq_zero_of_dvd_of_natAbs_lt_natAbs (d := base)
      ⟨-packed base u, by rw [Int.mul_neg, Int.mul_comm]; omega⟩ (by omega)
    have tail : packed base u = 0 := (Int.mul_eq_zero.mp (by omega : packed base u * base = 0)).resolve_right (by omega)
    cases basis <;> simp only [dot_empty, dot_cons, List.headD_cons, List.tail_cons, rest tail (by omega), head,
      Ring.intCast_zero, Semiring.zero_mul, Semiring.add_zero]

def squares (x : Nat → R) (basis : List Term) : List (List Int) → R
  | [] => 0
  | u :: vectors => dot x u basis ^ 2 + squares x basis vectors

theorem squares_cons (b basis start vectors) : squares x (b :: basis) vectors =
    b.eval x * ((total (fun a _ => a.mul a) vectors : Int) * b.eval x + dot x (crossTerms start vectors) basis
      - dot x start basis) + squares x basis (vectors.map .tail) := by
  induction vectors with
  | nil => simp only [squares, total, crossTerms, List.map, Ring.intCast_zero]; grind only
  | cons u vectors rest =>
    have diagonal : total (fun a _ => a.mul a) (u :: vectors) = u.headD 0 * u.headD 0 + total (fun a _ => a.mul a) vectors := by
      cases u <;> simp [total]
    have cross : crossTerms start (u :: vectors) = addMultiple (2 * u.headD 0) u.tail (crossTerms start vectors) := rfl
    simp only [squares, List.map, rest, diagonal, cross, dot_addMultiple, dot_cons, Ring.intCast_add, Ring.intCast_mul,
      show ((2 : Int) : R) = 2 from Ring.intCast_ofNat 2]
    clear rest diagonal cross; grind only

theorem eval_form {base basis rows vectors} (h : isProduct base basis rows vectors = true) :
    (form basis rows).eval x = squares x basis vectors := by
  induction basis generalizing rows vectors with
  | nil =>
    show (0 : R) = _
    clear h; induction vectors <;> simp only [squares, dot_empty] <;> grind only
  | cons b basis rest =>
    match rows with
    | [] | [] :: _ => simp [isProduct, isRow] at h
    | (d :: row) :: rows =>
      simp only [isProduct, isRow, Bool.and_eq_true, decide_eq_true_eq] at h
      obtain ⟨⟨rfl, same, small⟩, later⟩ := h
      have start := measure_addMultiple base (-1) row []
      have cross := measure_crossTerms base (addMultiple (-1) row []) vectors
      simp only [show packed base [] = 0 from rfl, show size [] = 0 from rfl, show (-1 : Int).natAbs = 1 from rfl] at start
      have zero := dot_of_packed (x := x) (base := base) (u := crossTerms (addMultiple (-1) row []) vectors) (by omega) (by omega) basis
      show b.eval x * dot x _ _ + (form basis rows).eval x = _
      rw [squares_cons b basis (addMultiple (-1) row []), zero, rest later, dot_addMultiple, dot_nil, dot_cons,
        Ring.intCast_neg_one, List.headD_cons, List.tail_cons]
      clear rest zero start cross same small later; grind only

theorem squares_nonneg (basis vectors) : 0 ≤ squares x basis vectors := by
  induction vectors with
  | nil => exact Std.le_refl 0
  | cons u _ rest =>
    have square := OrderedRing.sq_nonneg (a := dot x u basis)
    rw [squares]; generalize dot x u basis ^ 2 = s at *; grind only

/-- A product `2a·y·z` is at least `-|a|·(y² + z²)`. The debts are what later squares owe on that account. -/
def owe : List Int → List Nat → List Nat
  | [], debts => debts
  | a :: u, debts => a.natAbs.add (debts.headD 0) :: owe u debts.tail

/-- Whether the first form, less `c` times the second, is diagonally dominant. -/
def dominates (c : Nat) : List Term → List (List Int) → List (List Int) → List Nat → Bool
  | [], _, _, _ => true
  | _ :: basis, row :: rows, less :: lesser, debts =>
    let rest := addMultiple (-c) less row
    (debts.headD 0 + size rest.tail : Nat) ≤ 2 * rest.headD 0 && dominates c basis rows lesser (owe rest.tail debts.tail)
  | _, _, _, _ => false

def debt (x : Nat → R) : List Term → List Nat → R
  | [], _ => 0
  | b :: basis, debts => (debts.headD 0 : Nat) * b.eval x ^ 2 + debt x basis debts.tail

theorem debt_owe (y : R) (u basis debts) :
    debt x basis debts ≤ 2 * y * dot x u basis + (size u : Nat) * y ^ 2 + debt x basis (owe u debts) := by
  induction u generalizing basis debts with
  | nil => rw [dot_nil, owe, show size [] = 0 from rfl, Semiring.natCast_zero]; grind only
  | cons a u rest => cases basis with
    | nil =>
      have := OrderedRing.mul_nonneg (OrderedRing.natCast_nonneg (a := size (a :: u))) (OrderedRing.sq_nonneg (a := y))
      simp only [debt, dot_empty]; clear rest; grind only
    | cons b basis =>
      have later := rest basis debts.tail
      have both (z : R) := OrderedRing.mul_nonneg (OrderedRing.natCast_nonneg (a := a.natAbs)) (OrderedRing.sq_nonneg (a := y + z))
      have first := both (b.eval x)
      have second := both (-b.eval x)
      have signs : (a : R) = (a.natAbs : Nat) ∨ (a : R) = -((a.natAbs : Nat) : R) := by
        rw [← Ring.intCast_natCast, ← Ring.intCast_neg]; exact a.natAbs_eq.imp (congrArg _) (congrArg _)
      simp only [debt, owe, dot_cons, size_cons, List.headD_cons, List.tail_cons, Nat.add_eq, Semiring.natCast_add]
      clear rest both
      rcases signs with same | same <;> rw [same] <;> clear same <;> grind only

theorem cast_le {m n : Int} (h : m ≤ n) : (m : R) ≤ (n : R) := by
  rw [← OrderedAdd.sub_nonneg_iff, ← Ring.intCast_sub]; exact OrderedRing.nonneg_intCast_of_nonneg _ (by omega)

theorem le_of_dominates {c basis rows lesser debts} (h : dominates c basis rows lesser debts = true) :
    debt x basis debts + 2 * ((c : R) * (form basis lesser).eval x) ≤ 2 * (form basis rows).eval x := by
  induction basis generalizing rows lesser debts with
  | nil => show 0 + 2 * ((c : R) * 0) ≤ 2 * 0; clear h; grind only
  | cons b basis rest =>
    match rows, lesser with
    | [], _ | _ :: _, [] => simp [dominates] at h
    | row :: rows, less :: lesser =>
      simp only [dominates, Bool.and_eq_true, decide_eq_true_eq] at h
      have split := dot_addMultiple (x := x) (-c) less row (b :: basis)
      generalize addMultiple (-c) less row = u at h split
      have diagonal := OrderedRing.mul_le_mul_of_nonneg_right (cast_le (R := R) h.1) (OrderedRing.sq_nonneg (a := b.eval x))
      have later := rest h.2
      have owed := debt_owe (x := x) (b.eval x) u.tail basis debts.tail
      have row : dot x row (b :: basis) = dot x u (b :: basis) + (c : R) * dot x less (b :: basis) := by
        rw [split, Ring.intCast_neg, Ring.intCast_natCast]; clear rest h split diagonal later owed; grind only
      show _ + 2 * (_ * (b.eval x * dot x _ _ + _)) ≤ 2 * (b.eval x * dot x _ _ + _)
      rw [row, dot_cons u, debt]
      rw [Ring.intCast_natCast, Semiring.natCast_add, Ring.intCast_mul, show ((2 : Int) : R) = 2 from Ring.intCast_ofNat 2] at diagonal
      clear rest h split row; grind only

theorem debt_nil (basis) : debt x basis [] = 0 := by
  induction basis <;> simp only [debt, List.headD_nil, List.tail_nil, Semiring.natCast_zero, Semiring.zero_mul, Semiring.add_zero, *]

end Gram

/-- The form is `c·LLᵀ` plus a diagonally dominant form, where `product` is `LLᵀ` and `vectors` are `L`'s columns. -/
theorem gram (basis rows product vectors base c) (h : Gram.isProduct base basis product vectors = true)
    (dominant : Gram.dominates c basis rows product [] = true) : Nonnegative x (Gram.form basis rows) := by
  have bound := Gram.le_of_dominates (x := x) dominant
  rw [Gram.debt_nil, Gram.eval_form h] at bound
  have := OrderedRing.mul_nonneg (OrderedRing.natCast_nonneg (a := c)) (Gram.squares_nonneg (x := x) basis vectors)
  show (0 : R) ≤ _
  clear h dominant; grind only
