/-! ## The normal form: polynomials in entries, power sums and brackets -/

variable [LE R] [LT R] [LawfulOrderLT R] [IsLinearOrder R] [OrderedRing R]

/-- `apart` is 0 if its indices agree, and otherwise 1. The `total` of no arrays is the size. -/
inductive Atom where
  | apart (r i j : Nat)
  | entry (r a i : Nat)
  | scalar (a : Nat)
  | inverse (r : Nat)
  | total (r : Nat) (arrays : List Nat)
  deriving DecidableEq

namespace Atom

def value (p : Places w) : Atom → R
  | apart r i j => if p r i = p r j then 0 else 1
  | entry r a i => w.array r a (p r i)
  | scalar a => w.scalar a
  | inverse r => (w.size r : R)⁻¹
  | total r arrays => sum fun v => w.product r v arrays

/-- Brackets come first, then entries by innermost index, and a size directly follows its inverse. No proof rests on this. -/
def key (x : Atom) : Nat :=
  let digit (high low : Nat) := (high.mul 65536).add low
  x.rec (fun r i j => digit (digit r i) j) (fun r a i => digit (digit (digit 1 r) (Nat.sub 65535 i)) a)
    (fun a => digit (digit (digit 2 0) 0) a) (fun r => digit (digit (digit 3 0) r) 0)
    fun r arrays => digit (digit (digit (arrays.rec 3 fun a _ rest => digit rest a) 0) r) 1

/-- The kernel remembers this for each pair, so it is computed only once. -/
def order (x y : Atom) : Ordering :=
  (x.key.beq y.key).rec ((x.key.ble y.key).rec .gt .lt) (if x = y then .eq else .gt)

theorem eq_of_order {x y} : order x y = .eq → x = y := by
  unfold order
  cases x.key.beq y.key
  · cases x.key.ble y.key <;> exact nofun
  · by_cases h : x = y <;> simp [h]

def isBracket : Atom → Bool
  | apart .. => true
  | _ => false

theorem idempotent (p : Places w) {x} (h : isBracket x = true) : value p x * value p x = value p x := by
  cases x <;> first | contradiction | simp only [value]; split <;> grind only

def inverts (x y : Atom) : Bool :=
  match x with
  | inverse r => y = total r []
  | _ => false

def cancels (x y : Atom) : Bool := inverts x y || inverts y x

theorem value_size (p : Places w) (r) : value p (total r []) = w.size r :=
  (sum_const _ 1).trans (Semiring.mul_one _)

theorem cancelled (p : Places w) {x y} (h : cancels x y = true) : value p x * value p y = 1 := by
  have one {x y} (h : inverts x y = true) : value p x * value p y = 1 := by
    cases x <;> try contradiction
    rw [_root_.of_decide_eq_true h, value_size]
    exact Field.inv_mul_cancel (Field.natCast_ne_zero (Nat.ne_of_gt (p _ 0).pos))
  exact (Bool.or_eq_true_iff.mp h).elim one fun h => (CommSemiring.mul_comm ..).trans (one h)

/-- How an atom depends on an index. -/
inductive Role where
  | outside
  | factor (a : Nat)
  | apart (j : Nat)

def role (r i : Nat) : Atom → Role
  | apart s j k =>
    bif isIndex r i s j then bif isIndex r i s k then .outside else .apart k
    else bif isIndex r i s k then .apart j else .outside
  | entry s a k => bif isIndex r i s k then .factor a else .outside
  | _ => .outside

theorem value_set (p : Places w) (r i v x) : value (p.set r i v) x =
    (role r i x).rec (value p x) (w.array r · v) fun j => if v = p r j then 0 else 1 := by
  cases x with
  | apart s j k =>
    cases first : isIndex r i s j <;> cases second : isIndex r i s k <;>
      simp only [role, value, first, second, cond_true, cond_false]
    · rw [set_other p v first, set_other p v second]
    · obtain ⟨rfl, rfl⟩ := isIndex_iff.mp second; simp only [set_other p v first, set_same, eq_comm]
    · obtain ⟨rfl, rfl⟩ := isIndex_iff.mp first; rw [set_other p v second, set_same]
    · rw [(isIndex_iff.mp first).2, (isIndex_iff.mp second).2, if_pos rfl, if_pos rfl]
  | entry s a k =>
    cases h : isIndex r i s k <;> simp only [role, value, h, cond_true, cond_false]
    · rw [set_other p v h]
    · obtain ⟨rfl, rfl⟩ := isIndex_iff.mp h; rw [set_same]
  | _ => rfl

end Atom

/-- `leaf m n` is `m - n`, and `node a x b` is `a + x·b`, where no atom of `a` or `b` comes before `x`.
The kernel computes with `Nat` natively, and unfolds a bare recursor much faster than a `match`. -/
inductive Poly where
  | zero
  | leaf (plus minus : Nat)
  | node (a : Poly) (x : Atom) (b : Poly)

namespace Poly

def eval (p : Places w) : Poly → R
  | zero => 0
  | leaf m n => (m : R) - (n : R)
  | node a x b => eval p a + x.value p * eval p b

variable (p : Places w)

def shift (m n : Nat) (a : Poly) : Poly :=
  a.rec (leaf m n) (fun k l => ((m.add k).beq (n.add l)).rec (leaf (m.add k) (n.add l)) zero)
    fun _ x b low _ => node low x b

theorem eval_shift (m n a) : eval p (shift m n a) = (m : R) - n + eval p a := by
  induction a with
  | zero => exact (Semiring.add_zero _).symm
  | leaf k l =>
    have same (h) := congrArg (fun n : Nat => (n : R)) (Nat.eq_of_beq_eq_true (n := m.add k) (m := n.add l) h)
    simp only [shift]
    cases h : (m.add k).beq (n.add l) <;> (try replace h := same h) <;> clear same <;>
      simp only [eval, Nat.add_eq, Semiring.natCast_add] at * <;> grind only
  | node a x b low _ => exact (congrArg (· + _) low).trans (Semiring.add_assoc ..)

def join (a : Poly) (x : Atom) (b : Poly) : Poly := b.rec a (fun _ _ => node a x b) fun _ _ _ _ _ => node a x b

theorem eval_join (a x b) : eval p (join a x b) = eval p a + x.value p * eval p b := by
  cases b <;> first | rfl | simp only [join, eval, Semiring.mul_zero, Semiring.add_zero]

def add (a : Poly) : Poly → Poly :=
  a.rec (fun b => b) shift fun a₀ x a₁ low high b =>
    b.rec (node a₀ x a₁) (fun m n => node (shift m n a₀) x a₁) fun b₀ y b₁ rest _ =>
      (x.order y).rec (node (low (node b₀ y b₁)) x a₁) (join (low b₀) x (high b₁)) (node rest y b₁)

theorem eval_add (a b) : eval p (add a b) = eval p a + eval p b := by
  induction a generalizing b with
  | zero => exact (AddCommMonoid.zero_add _).symm
  | leaf m n => exact eval_shift ..
  | node a₀ x a₁ low high =>
    induction b with
    | zero => exact (Semiring.add_zero _).symm
    | leaf m n => exact (eval_shift p m n (node a₀ x a₁)).trans (Semiring.add_comm ..)
    | node b₀ y b₁ rest _ =>
      show eval p ((x.order y).rec (node (add a₀ (node b₀ y b₁)) x a₁) (join (add a₀ b₀) x (add a₁ b₁))
        (node (add (node a₀ x a₁) b₀) y b₁)) = _
      cases h : x.order y <;> (try cases Atom.eq_of_order h) <;>
        simp only [eval, eval_join, low, high, rest] <;> clear low high rest <;> grind only

def scale (m n : Nat) (a : Poly) : Poly :=
  a.rec zero (fun k l => leaf ((m.mul k).add (n.mul l)) ((m.mul l).add (n.mul k))) fun _ x _ low high => node low x high

theorem eval_scale (m n a) : eval p (scale m n a) = ((m : R) - n) * eval p a := by
  induction a <;> simp only [scale, eval, Nat.add_eq, Nat.mul_eq, Semiring.natCast_add, Semiring.natCast_mul] at * <;>
    (try simp only [*]) <;> grind only

def sub (a b : Poly) : Poly := add a (scale 0 1 b)

theorem eval_sub (a b) : eval p (sub a b) = eval p a - eval p b := by
  rw [sub, eval_add, eval_scale, Semiring.natCast_zero, Semiring.natCast_one]; grind only

def times (x : Atom) (a : Poly) : Poly :=
  a.rec zero (fun m n => node zero x (leaf m n)) fun a₀ y a₁ low high =>
    (x.cancels y).rec ((x.order y).rec (node zero x (node a₀ y a₁))
      (add low (node zero x (x.isBracket.rec (node zero x a₁) a₁))) (node low y high)) (add low a₁)

theorem eval_times (x a) : eval p (times x a) = x.value p * eval p a := by
  induction a with
  | zero => exact (Semiring.mul_zero _).symm
  | leaf m n => exact AddCommMonoid.zero_add _
  | node a₀ y a₁ low high =>
    show eval p ((x.cancels y).rec ((x.order y).rec (node zero x (node a₀ y a₁))
      (add (times x a₀) (node zero x (x.isBracket.rec (node zero x a₁) a₁))) (node (times x a₀) y (times x a₁)))
      (add (times x a₀) a₁)) = _
    cases c : x.cancels y
    · cases h : x.order y
      · exact AddCommMonoid.zero_add _
      · cases Atom.eq_of_order h
        cases b : x.isBracket <;> (try replace b := Atom.idempotent p b) <;>
          simp only [eval, eval_add, low] <;> clear low high <;> grind only
      · simp only [eval, low, high]; clear low high; grind only
    · replace c := Atom.cancelled p c
      simp only [eval, eval_add, low]; clear low high; grind only

def mul (a b : Poly) : Poly := a.rec zero (fun m n => scale m n b) fun _ x _ low high => add low (times x high)

theorem eval_mul (a b) : eval p (mul a b) = eval p a * eval p b := by
  induction a with
  | zero => exact (Semiring.zero_mul _).symm
  | leaf m n => exact eval_scale ..
  | node a₀ x a₁ low high =>
    show eval p (add (mul a₀ b) (times x (mul a₁ b))) = (_ + _) * _
    rw [eval_add, eval_times, low, high, Semiring.right_distrib, Semiring.mul_assoc]

def whole (k : Nat) : Poly := leaf k 0

theorem eval_whole (k) : eval p (whole k) = (k : R) := by
  simp only [whole, eval, Semiring.natCast_zero]; grind only

def power (a : Poly) (k exponent : Nat) : Poly := exponent.rec (whole k) fun _ => mul a

theorem eval_power (a k n) : eval p (power a k n) = (k : R) * eval p a ^ n := by
  induction n with
  | zero => rw [Semiring.pow_zero, Semiring.mul_one]; exact eval_whole ..
  | succ n rest => exact (eval_mul p a (power a k n)).trans (by rw [rest, Semiring.pow_succ]; clear rest; grind only)

/-- The polynomial where two indices differ, and otherwise 0. -/
def apart (r i j : Nat) (a : Poly) : Poly :=
  (i.beq j).rec ((i.ble j).rec (times (.apart r j i) a) (times (.apart r i j) a)) zero

theorem eval_apart (r i j a) : eval p (apart r i j a) = (if p r i = p r j then 0 else 1) * eval p a := by
  unfold apart
  cases h : i.beq j
  · cases i.ble j <;> simp only [eval_times, Atom.value, eq_comm (a := p r j)]
  · rw [Nat.eq_of_beq_eq_true h, if_pos rfl, Semiring.zero_mul]; rfl

/-- The polynomial with the index `j` in place of `i`. -/
def rename (r i j : Nat) (a : Poly) : Poly :=
  a.rec zero leaf fun _ x _ low high =>
    add low ((x.role r i).rec (times x high) (fun a => times (.entry r a j) high) fun k => apart r j k high)

theorem eval_rename (r i j a) : eval p (rename r i j a) = eval (p.set r i (p r j)) a := by
  induction a with
  | zero | leaf => rfl
  | node a₀ x a₁ low high =>
    refine (eval_add ..).trans (congr (congrArg _ low) ?_)
    rw [Atom.value_set, ← high]
    cases x.role r i <;> first | exact eval_times .. | exact eval_apart ..

def entries (r j : Nat) (arrays : List Nat) (a : Poly) : Poly := arrays.rec a fun array _ => times (.entry r array j)

theorem eval_entries (r j arrays a) : eval p (entries r j arrays a) = w.product r (p r j) arrays * eval p a := by
  induction arrays with
  | nil => exact (Semiring.one_mul _).symm
  | cons array arrays rest => exact (eval_times ..).trans ((congrArg _ rest).trans (Semiring.mul_assoc ..).symm)

/-- The sum over `i` of the polynomial times the entries at `i` of some arrays.
A sum over `i ≠ j` is the whole sum less its term at `j`. -/
def summed (r i : Nat) (a : Poly) : List Nat → Poly :=
  a.rec (fun _ => zero) (fun m n arrays => node zero (.total r arrays) (leaf m n)) fun _ x b low high arrays =>
    add (low arrays) ((x.role r i).rec (times x (high arrays)) (fun array => high (array :: arrays))
      fun j => sub (high arrays) (entries r j arrays (rename r i j b)))

theorem eval_summed (r i a arrays) :
    eval p (summed r i a arrays) = sum fun v => w.product r v arrays * eval (p.set r i v) a := by
  induction a generalizing arrays with
  | zero => simp only [summed, eval, Semiring.mul_zero, sum_const]
  | leaf m n =>
    simp only [summed, eval, Atom.value, AddCommMonoid.zero_add, CommSemiring.mul_comm _ ((m : R) - n), sum_mul]
  | node a x b low high =>
    have parts : (sum fun v => w.product r v arrays * eval (p.set r i v) (node a x b)) = eval p (summed r i a arrays)
        + 1 * sum fun v => x.value (p.set r i v) * (w.product r v arrays * eval (p.set r i v) b) := by
      rw [low, ← sum_linear]; clear low high; exact sum_congr fun v => by simp only [eval]; grind only
    rw [parts, Semiring.one_mul]
    refine (eval_add ..).trans (congrArg _ ?_)
    simp only [Atom.value_set]
    cases x.role r i with
    | outside => exact (eval_times ..).trans ((congrArg _ (high _)).trans (sum_mul ..).symm)
    | factor array => exact (high _).trans (sum_congr fun v => Semiring.mul_assoc ..)
    | apart j =>
      show eval p (sub (summed r i b arrays) _) = _
      rw [eval_sub, high, eval_entries, eval_rename, ← sum_apart (p r j) fun v => _ * eval (p.set r i v) b]
      exact sum_congr fun v => by dsimp only; split <;> simp only [Semiring.zero_mul, Semiring.one_mul]

def isZero (a : Poly) : Bool := a.rec true Nat.beq fun _ _ _ low high => low.rec false high

theorem eval_of_isZero {a} (h : isZero a = true) : eval p a = 0 := by
  induction a with
  | zero => rfl
  | leaf m n => rw [eval, Nat.eq_of_beq_eq_true h, AddCommGroup.sub_self]
  | node a x b low high =>
    have both : (isZero a).rec false (isZero b) = true := h
    cases first : isZero a <;> rw [first] at both
    · contradiction
    · rw [eval, low first, high both, Semiring.mul_zero, Semiring.add_zero]

/-- Whether it is zero in each case of which of these pairs of free indices agree. -/
def vanishes : List (Nat × Nat × Nat) → Poly → Bool
  | [], a => isZero a
  | (r, i, j) :: pairs, a => isZero a || vanishes pairs (rename r i j a) && vanishes pairs (apart r i j a)

theorem eval_of_vanishes {pairs a} (h : vanishes pairs a = true) : eval p a = 0 := by
  induction pairs generalizing a with
  | nil => exact eval_of_isZero p h
  | cons pair pairs rest =>
    obtain ⟨r, i, j⟩ := pair
    refine (Bool.or_eq_true_iff.mp h).elim (eval_of_isZero p) fun both => ?_
    obtain ⟨equal, unequal⟩ := Bool.and_eq_true_iff.mp both
    by_cases same : p r i = p r j
    · rw [← rest equal, eval_rename, ← same, set_self]
    · rw [← rest unequal, eval_apart, if_neg same, Semiring.one_mul]

end Poly
