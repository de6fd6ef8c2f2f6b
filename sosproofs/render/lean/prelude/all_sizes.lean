/-! ## Terms with sums, and the rules of proofs for all sizes -/

/-- `r` numbers a range, `i` and `j` its indices, and `array` its arrays. `per` divides by its size. -/
inductive Term where
  | nat (value : Nat)
  | scalar (name : Nat)
  | entry (r array i : Nat)
  | size (r : Nat)
  | equal (r i j : Nat)
  | unequal (r i j : Nat)
  | neg (a : Term)
  | add (a b : Term)
  | sub (a b : Term)
  | mul (a b : Term)
  | div (a : Term) (divisor : Nat)
  | pow (a : Term) (exponent : Nat)
  | per (r : Nat) (a : Term)
  | over (r i : Nat) (a : Term)

namespace Term

/-- A divisor of 0 counts as 1, so that denominators are positive. -/
def eval (p : Places w) : Term → R
  | nat n => OfNat.ofNat n
  | scalar name => w.scalar name
  | entry r array i => w.array r array (p r i)
  | size r => w.size r
  | equal r i j => if p r i = p r j then 1 else 0
  | unequal r i j => if p r i = p r j then 0 else 1
  | neg a => -eval p a
  | add a b => eval p a + eval p b
  | sub a b => eval p a - eval p b
  | mul a b => eval p a * eval p b
  | div a d => eval p a / OfNat.ofNat (d.pred + 1)
  | pow a n => eval p a ^ n
  | per r a => eval p a / w.size r
  | over r i a => (List.ofFn fun v => eval (p.set r i v) a).sum

def denominator (t : Term) : Nat :=
  t.rec (fun _ => 1) (fun _ => 1) (fun _ _ _ => 1) (fun _ => 1) (fun _ _ _ => 1) (fun _ _ _ => 1)
    (fun _ a => a) (fun _ _ => Nat.lcm) (fun _ _ => Nat.lcm) (fun _ _ => Nat.mul)
    (fun _ d a => a.mul (d.pred.add 1)) (fun _ n a => a.pow n) (fun _ _ a => a) fun _ _ _ a => a

def share (k : Nat) (s t : Term) : Nat := k.mul ((s.denominator.lcm t.denominator).div s.denominator)

/-- The normal form of the term times `k` times its denominator. -/
def cleared (t : Term) : Nat → Poly :=
  t.rec (fun n k => .whole (k.mul n)) (fun name k => .times (.scalar name) (.whole k))
    (fun r array i k => .times (.entry r array i) (.whole k)) (fun r k => .times (.total r []) (.whole k))
    (fun r i j k => .sub (.whole k) (.apart r i j (.whole k))) (fun r i j k => .apart r i j (.whole k))
    (fun _ a k => .sub .zero (a k)) (fun s t a b k => .add (a (share k s t)) (b (share k t s)))
    (fun s t a b k => .sub (a (share k s t)) (b (share k t s))) (fun _ _ a b k => .mul (a k) (b 1))
    (fun _ _ a => a) (fun _ n a k => .power (a 1) k n) (fun r _ a k => .times (.inverse r) (a k))
    fun r i _ a k => .summed r i (a k) []

end Term

open Term

theorem denominator_pos (t : Term) : 0 < t.denominator := by
  induction t with
  | neg _ a | per _ _ a | over _ _ _ a => exact a
  | add _ _ a b | sub _ _ a b => exact Nat.lcm_pos a b
  | mul _ _ a b => exact Nat.mul_pos a b
  | div _ _ a => exact Nat.mul_pos a (Nat.succ_pos _)
  | pow _ _ a => exact Nat.pow_pos a
  | _ => exact Nat.one_pos

theorem share_mul (k s t) : share k s t * s.denominator = k * s.denominator.lcm t.denominator :=
  (Nat.mul_assoc ..).trans (congrArg _ (Nat.div_mul_cancel (Nat.dvd_lcm_left ..)))

open Poly in
theorem eval_cleared (t : Term) (p : Places w) (k) :
    (t.cleared k).eval p = ((k * t.denominator : Nat) : R) * t.eval p := by
  have atom (p : Places w) (x k) : (times x (whole k)).eval p = ((k * 1 : Nat) : R) * x.value p := by
    rw [eval_times, eval_whole, Nat.mul_one, CommSemiring.mul_comm]
  induction t generalizing p k with
  | nat n =>
    show (whole (k * n)).eval p = ((k * 1 : Nat) : R) * OfNat.ofNat n
    rw [eval_whole, Semiring.ofNat_eq_natCast n, Nat.mul_one, Semiring.natCast_mul]
  | scalar | entry => exact atom ..
  | size r => exact (atom ..).trans (congrArg _ (Atom.value_size p r))
  | equal r i j =>
    show (Poly.sub _ _).eval p = ((k * 1 : Nat) : R) * ite ..
    rw [eval_sub, eval_apart, eval_whole, Nat.mul_one]; clear atom; split <;> grind only
  | unequal r i j =>
    show (apart ..).eval p = ((k * 1 : Nat) : R) * ite ..
    rw [eval_apart, eval_whole, Nat.mul_one, CommSemiring.mul_comm]
  | neg t a =>
    show (Poly.sub zero (t.cleared k)).eval p = ((k * t.denominator : Nat) : R) * -t.eval p
    rw [eval_sub, a, Poly.eval]; clear a atom; grind only
  | add s t a b =>
    show ((s.cleared _).add (t.cleared _)).eval p = ((k * s.denominator.lcm t.denominator : Nat) : R) * (_ + _)
    rw [eval_add, a, b, share_mul, share_mul, Nat.lcm_comm, Semiring.left_distrib]
  | sub s t a b =>
    show ((s.cleared _).sub (t.cleared _)).eval p = ((k * s.denominator.lcm t.denominator : Nat) : R) * (_ - _)
    rw [eval_sub, a, b, share_mul, share_mul, Nat.lcm_comm]; clear a b atom; grind only
  | mul s t a b =>
    show ((s.cleared k).mul (t.cleared 1)).eval p = ((k * (s.denominator * t.denominator) : Nat) : R) * (_ * _)
    simp only [eval_mul, a, b, Nat.one_mul, Semiring.natCast_mul]; clear a b atom; grind only
  | div t d a =>
    have cancel := Field.div_mul_cancel (x := t.eval p) (Field.natCast_ne_zero (Nat.succ_ne_zero d.pred))
    show (t.cleared k).eval p = ((k * (t.denominator * d.pred.succ) : Nat) : R) * (_ / OfNat.ofNat d.pred.succ)
    rw [a, ← Nat.mul_assoc, Semiring.natCast_mul _ d.pred.succ, Semiring.ofNat_eq_natCast, Semiring.mul_assoc,
      CommSemiring.mul_comm (d.pred.succ : R), cancel]
  | pow t n a =>
    show ((t.cleared 1).power k n).eval p = ((k * t.denominator ^ n : Nat) : R) * _ ^ n
    simp only [eval_power, a, Nat.one_mul, Semiring.natCast_mul, Semiring.natCast_pow, CommSemiring.mul_pow,
      Semiring.mul_assoc]
  | per r t a =>
    show (times _ (t.cleared k)).eval p = ((k * t.denominator : Nat) : R) * (_ / _)
    rw [eval_times, a, Field.div_eq_mul_inv, CommSemiring.mul_comm, Semiring.mul_assoc]; rfl
  | over r i t a =>
    show (summed r i (t.cleared k) []).eval p = ((k * t.denominator : Nat) : R) * sum _
    rw [eval_summed, ← sum_mul]; exact sum_congr fun v => (Semiring.one_mul _).trans (a ..)

/-- Whether the terms have one normal form, in each case of which of these pairs of indices agree. -/
def Identical (pairs : List (Nat × Nat × Nat)) (a b : Term) : Prop := ((sub a b).cleared 1).vanishes pairs = true
  deriving Decidable

structure Nonnegative (p : Places w) (t : Term) : Prop where
  le : 0 ≤ t.eval p

structure Positive (p : Places w) (t : Term) : Prop where
  lt : 0 < t.eval p

structure Vanishes (p : Places w) (t : Term) : Prop where
  eq : t.eval p = 0

variable {p : Places w} {a b q : Term}

theorem ring (h : Nonnegative p a) (b pairs) (same : Identical pairs a b) : Nonnegative p b := by
  have product := (eval_cleared (sub a b) p 1).symm.trans (Poly.eval_of_vanishes p same)
  have scale := Field.natCast_ne_zero (α := R) (Nat.ne_of_gt (Nat.mul_pos Nat.one_pos (denominator_pos (sub a b))))
  exact ⟨AddCommGroup.sub_eq_zero_iff.mp ((Field.of_mul_eq_zero product).resolve_left scale) ▸ h.le⟩

theorem of_le (p : Places w) (a b : Term) (h : a.eval p ≤ b.eval p) : Nonnegative p (sub b a) :=
  ⟨OrderedAdd.sub_nonneg_iff.mpr h⟩
theorem of_lt (p : Places w) (a b : Term) (h : a.eval p < b.eval p) : Positive p (sub b a) :=
  ⟨OrderedAdd.sub_pos_iff.mpr h⟩
theorem of_eq (p : Places w) (a b : Term) (h : a.eval p = b.eval p) : Vanishes p (sub a b) :=
  ⟨AddCommGroup.sub_eq_zero_iff.mpr h⟩
theorem to_le (h : Nonnegative p (sub b a)) : a.eval p ≤ b.eval p := OrderedAdd.sub_nonneg_iff.mp h.le
theorem to_eq (h : Nonnegative p (sub a b)) (converse : Nonnegative p (sub b a)) : a.eval p = b.eval p :=
  Std.le_antisymm (to_le converse) (to_le h)

theorem weaken (h : Positive p a) : Nonnegative p a := ⟨Preorder.le_of_lt h.lt⟩

theorem whole (n) : Nonnegative p (nat n) := ⟨OrderedRing.ofNat_nonneg n⟩

theorem square (a) : Nonnegative p (pow a 2) := ⟨OrderedRing.sq_nonneg⟩

theorem add_nonneg {x y : R} (hx : 0 ≤ x) (hy : 0 ≤ y) : 0 ≤ x + y := by grind only

theorem plus (ha : Nonnegative p a) (hb : Nonnegative p b) : Nonnegative p (add a b) := ⟨add_nonneg ha.le hb.le⟩

theorem times (ha : Nonnegative p a) (hb : Nonnegative p b) : Nonnegative p (mul a b) :=
  ⟨OrderedRing.mul_nonneg ha.le hb.le⟩

theorem weigh (n d) (h : Nonnegative p a) : Nonnegative p (div (mul (nat n) a) d) := by
  refine ⟨show (0 : R) ≤ _ / _ from ?_⟩
  rw [Field.div_eq_mul_inv]
  exact OrderedRing.mul_nonneg (times (whole n) h).le (Field.IsOrdered.inv_nonneg_iff.mpr (OrderedRing.ofNat_nonneg _))

theorem multiple (a) (h : Vanishes p b) : Nonnegative p (mul a b) :=
  ⟨by rw [eval, h.eq, Semiring.mul_zero]; exact Std.le_refl 0⟩

theorem sum_nonneg {n} {f : Fin n → R} (h : ∀ i, 0 ≤ f i) : 0 ≤ sum f := by
  induction n with
  | zero => exact Std.le_refl 0
  | succ n rest => exact sum_succ f ▸ add_nonneg (h 0) (rest fun i => h i.succ)

theorem sum_over (r i) (h : ∀ v, Nonnegative (p.set r i v) a) : Nonnegative p (over r i a) :=
  ⟨sum_nonneg fun v => (h v).le⟩

theorem divide_zeros (f pairs) (h : Nonnegative p a) (hq : Nonnegative p q) (zeros : Vanishes p q → Nonnegative p f)
    (same : Identical pairs a (mul q f)) : Nonnegative p f := by
  by_cases zero : q.eval p = 0
  · exact zeros ⟨zero⟩
  · refine ⟨(OrderedRing.mul_nonneg_iff.mp (ring h _ pairs same).le).elim And.right fun signs => ?_⟩
    exact absurd (Std.le_antisymm signs.left hq.le) zero

theorem divide (f pairs) (h : Nonnegative p a) (hq : Positive p q) (same : Identical pairs a (mul q f)) :
    Nonnegative p f :=
  divide_zeros f pairs h (weaken hq) (fun zero => absurd zero.eq.symm (Preorder.ne_of_lt hq.lt)) same

/-- The term plus the fraction `(n + 1)/d`. -/
theorem above (n d : Nat) (h : Nonnegative p a) : Positive p (add a (div (nat n.succ) d)) := by
  have floor : (0 : R) < OfNat.ofNat n.succ / OfNat.ofNat (d.pred + 1) := by
    rw [Field.div_eq_mul_inv, Semiring.ofNat_eq_natCast n.succ, Semiring.ofNat_eq_natCast (d.pred + 1)]
    exact OrderedRing.mul_pos (OrderedRing.pos_natCast_of_pos _ n.succ_pos)
      (Field.IsOrdered.inv_pos_iff.mpr (OrderedRing.pos_natCast_of_pos _ (Nat.succ_pos _)))
  exact ⟨(by grind only : ∀ x y : R, 0 ≤ x → 0 < y → 0 < x + y) _ _ h.le floor⟩

theorem signs (g) (high : Nonnegative p g → Nonnegative p a) (low : Nonnegative p (neg g) → Nonnegative p a) :
    Nonnegative p a :=
  ((by grind only : ∀ x : R, 0 ≤ x ∨ 0 ≤ -x) (g.eval p)).elim (fun h => high ⟨h⟩) fun h => low ⟨h⟩
