/-! ## Dividing by a denominator with zeros, when the hypotheses are affine

Were `f` negative at `x`, it would stay so at the start of the segment from `x` to a point `y`.
As `q` is not zero at `y`, it is positive somewhere on that stretch, and `q·f` would be negative. -/

inductive Univariate : (R → R) → Prop where
  | constant (c : R) : Univariate fun _ => c
  | step (c : R) {g : R → R} : Univariate g → Univariate fun t => c + t * g t

namespace Univariate
variable {g h : R → R}

theorem congr (hg : Univariate g) (same : ∀ t, g t = h t) : Univariate h := funext same ▸ hg

theorem combine (k : R) (hg : Univariate g) (hh : Univariate h) : Univariate fun t => k * g t + h t := by
  induction hg generalizing h with
  | constant c => cases hh with
    | constant d => exact constant _
    | step d hh => exact (step (k * c + d) hh).congr fun t => by grind only
  | step c _ rest => cases hh with
    | constant d => exact (step (k * c + d) (rest (constant 0))).congr fun t => by clear rest; grind only
    | step d hh => exact (step (k * c + d) (rest hh)).congr fun t => by clear rest; grind only

theorem mul (hg : Univariate g) (hh : Univariate h) : Univariate fun t => g t * h t := by
  induction hg with
  | constant c => exact (combine c hh (constant 0)).congr fun t => by grind only
  | step c _ rest => exact (combine c hh (step 0 rest)).congr fun t => by grind only

/-- The property holds on some interval `(0, ε]`. -/
def Near (P : R → Prop) : Prop := ∃ ε, 0 < ε ∧ ∀ t, 0 < t → t ≤ ε → P t

theorem Near.both {P Q S : R → Prop} (hp : Near P) (hq : Near Q) (h : ∀ t, 0 < t → P t → Q t → S t) : Near S := by
  obtain ⟨δ, hδ, hp⟩ := hp
  obtain ⟨ε, hε, hq⟩ := hq
  rcases Std.le_total (a := δ) (b := ε) with less | less
  · exact ⟨δ, hδ, fun t ht le => h t ht (hp t ht le) (hq t ht (Std.le_trans le less))⟩
  · exact ⟨ε, hε, fun t ht le => h t ht (hp t ht (Std.le_trans le less)) (hq t ht le)⟩

theorem near_one : Near fun t : R => t ≤ 1 := ⟨1, OrderedRing.zero_lt_one, fun _ _ h => h⟩

theorem stays_below (hg : Univariate g) (b : R) (start : g 0 < b) : Near fun t => g t < b := by
  induction hg generalizing b with
  | constant c => exact near_one.both near_one fun _ _ _ _ => start
  | @step c g _ rest =>
    obtain ⟨M, hM, above⟩ : ∃ M, 0 < M ∧ g 0 < M := by
      by_cases 0 < g 0
      · exact ⟨g 0 + 1, by clear rest start; grind only⟩
      · exact ⟨1, by clear rest start; grind only⟩
    have gap : 0 < b - c := by clear rest; grind only
    have small : Near fun t => t * M ≤ b - c :=
      ⟨(b - c) * M⁻¹, OrderedRing.mul_pos gap (Field.IsOrdered.inv_pos_iff.mpr hM),
        fun t _ => (Field.IsOrdered.le_mul_inv_iff_mul_le _ _ hM).mp⟩
    refine (rest M above).both small fun t ht below small => ?_
    have := OrderedRing.mul_lt_mul_of_pos_left below ht
    clear rest start; grind only

theorem isolated (hg : Univariate g) (nonzero : g 1 ≠ 0) : Near fun t => g t ≠ 0 := by
  induction hg with
  | constant c => exact near_one.both near_one fun _ _ _ _ => nonzero
  | @step c g hg rest =>
    by_cases zero : c = 0
    · refine (rest (by clear rest; grind only)).both near_one fun t ht hg _ product => ?_
      simp only [zero, AddCommMonoid.zero_add] at product
      exact (Field.of_mul_eq_zero product).elim (fun h => by clear rest product; grind only) hg
    · have hp := step c hg
      have square := OrderedRing.sq_pos zero
      have negative := stays_below (combine (-c) hp (constant 0)) 0 (by clear rest; grind only)
      exact negative.both near_one fun t _ h _ zero => by simp only at zero; rw [zero] at h; clear rest; grind only

end Univariate

def between (x y : Nat → R) (t : R) (i : Nat) : R := x i + t * (y i - x i)

theorem univariate (x y : Nat → R) (a : Term) : Univariate fun t => a.eval (between x y t) := by
  induction a with
  | var i => exact .step (x i) (.constant _)
  | nat n => exact .constant _
  | neg _ a => exact (a.combine (-1) (.constant 0)).congr fun t => by simp only [eval]; grind only
  | add _ _ a b => exact (a.combine 1 b).congr fun t => by simp only [eval]; grind only
  | sub _ _ a b => exact (b.combine (-1) a).congr fun t => by simp only [eval]; grind only
  | mul _ _ a b => exact a.mul b
  | div _ _ a => exact (a.mul (.constant _)).congr fun t => (Field.div_eq_mul_inv ..).symm
  | pow _ n a => induction n with
    | zero => exact (Univariate.constant 1).congr fun t => (Semiring.pow_zero _).symm
    | succ n rest => exact (rest.mul a).congr fun t => (Semiring.pow_succ ..).symm

def Term.degree : Term → Nat
  | var _ => 1
  | nat _ => 0
  | neg a | div a _ => a.degree
  | add a b | sub a b => max a.degree b.degree
  | mul a b => a.degree + b.degree
  | pow a _ => 2 * a.degree

theorem eval_constant (x y : Nat → R) (h : a.degree = 0) : a.eval x = a.eval y := by
  induction a <;> simp only [degree, Nat.max_eq_zero_iff, Nat.add_eq_zero_iff, Nat.mul_eq_zero, false_or, reduceCtorEq] at h <;>
    simp only [eval, *]

theorem eval_affine (x y : Nat → R) (t) (h : a.degree ≤ 1) :
    a.eval (between x y t) = (1 - t) * a.eval x + t * a.eval y := by
  have fixed {c : Term} (h : c.degree = 0) : c.eval (between x y t) = c.eval x ∧ c.eval y = c.eval x :=
    ⟨eval_constant _ _ h, eval_constant _ _ h⟩
  induction a with simp only [degree] at h <;> simp only [eval, Field.div_eq_mul_inv]
  | var | nat => clear fixed; grind only [between]
  | neg _ a | div _ _ a => rw [a h]; clear fixed a; grind only
  | add _ _ a b | sub _ _ a b => rw [a (by omega), b (by omega)]; clear fixed a b h; grind only
  | mul c d a b =>
    rcases show c.degree = 0 ∨ d.degree = 0 by omega with zero | zero
    · rw [(fixed zero).1, (fixed zero).2, b (by omega)]; clear fixed a b; grind only
    · rw [(fixed zero).1, (fixed zero).2, a (by omega)]; clear fixed a b; grind only
  | pow c n => rw [(fixed (c := c) (by omega)).1, (fixed (c := c) (by omega)).2]; clear fixed; grind only

/-- The point `z` lies on the segment from `x` to `y`. -/
def Segment (x y z : Nat → R) : Prop := ∃ t, 0 ≤ t ∧ t ≤ 1 ∧ z = between x y t

theorem Segment.nonnegative {y z} (on : Segment x y z) (hx : Nonnegative x a) (hy : Nonnegative y a)
    (affine : Nat.ble a.degree 1 = true) : Nonnegative z a := by
  obtain ⟨t, low, high, rfl⟩ := on
  have first := OrderedRing.mul_nonneg (OrderedAdd.sub_nonneg_iff.mpr high) hx
  have second := OrderedRing.mul_nonneg low hy
  simp only [Has]; rw [eval_affine x y t (Nat.le_of_ble_eq_true affine)]; grind only

theorem Segment.vanishes {y z} (on : Segment x y z) (hx : Vanishes x a) (hy : Vanishes y a)
    (affine : Nat.ble a.degree 1 = true) : Vanishes z a := by
  obtain ⟨t, -, -, rfl⟩ := on
  simp only [Has] at *; rw [eval_affine x y t (Nat.le_of_ble_eq_true affine), hx, hy]; grind only

theorem divide_continuity (q f) (y : Nat → R) (hy : Positive y q)
    (h : ∀ z, Segment x y z → Nonnegative z (mul q f) ∧ Nonnegative z q) : Nonnegative x f := by
  refine Classical.byContradiction fun negative => ?_
  have start : between x y 0 = x := funext fun i => by simp only [between]; clear h; grind only
  have finish : between x y 1 = y := funext fun i => by simp only [between]; clear h; grind only
  simp only [Has] at hy negative
  have below := (univariate x y f).stays_below 0 (by simp only [start]; clear h; grind only)
  have nonzero := (univariate x y q).isolated (by simp only [finish]; clear h; grind only)
  obtain ⟨t, ht, all⟩ := (below.both nonzero fun _ _ => And.intro).both Univariate.near_one fun _ _ => And.intro
  obtain ⟨⟨below, nonzero⟩, high⟩ := all t ht (Std.le_refl t)
  obtain ⟨product, hq⟩ := h _ ⟨t, Preorder.le_of_lt ht, high, rfl⟩
  exact Preorder.not_ge_of_lt below (divide_cases q f product hq fun zero => absurd zero nonzero)
