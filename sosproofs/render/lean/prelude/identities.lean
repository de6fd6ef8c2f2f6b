/-! ## Polynomial identities, tested by Lean's kernel -/

inductive Term where
  | var (index : Nat)
  | nat (value : Nat)
  | neg (a : Term)
  | add (a b : Term)
  | sub (a b : Term)
  | mul (a b : Term)
  | div (a : Term) (divisor : Nat)
  | pow (a : Term) (exponent : Nat)

/-- At level `i`, `node a b` is `a + xᵢ·b`, where `a` is at level `i + 1`, and `leaf p n` is `p - n`.
The kernel computes with `Nat` natively, and unfolds a bare recursor much faster than a `match`. -/
inductive Horner where
  | zero
  | leaf (plus minus : Nat)
  | node (a b : Horner)

namespace Horner

def shift (p n : Nat) (a : Horner) : Horner :=
  a.rec (leaf p n) (fun q m => leaf (p.add q) (n.add m)) fun _ b low _ => node low b

def add (a : Horner) : Horner → Horner :=
  a.rec (fun b => b) shift fun a₀ a₁ low high b =>
    b.rec (node a₀ a₁) (fun p n => node (shift p n a₀) a₁) fun b₀ b₁ _ _ => node (low b₀) (high b₁)

def scale (p n : Nat) (a : Horner) : Horner :=
  a.rec zero (fun q m => leaf ((p.mul q).add (n.mul m)) ((p.mul m).add (n.mul q))) fun _ _ => node

/-- Apply `f` to each coefficient of a power of the first variable. -/
def spread (f : Horner → Horner) (a : Horner) : Horner :=
  a.rec zero (fun p n => node (f (leaf p n)) zero) fun a₀ _ _ high => node (f a₀) high

def guard (a result : Horner) : Horner := a.rec zero (fun _ _ => result) fun _ _ _ _ => result

def mul (a : Horner) : Horner → Horner :=
  a.rec (fun _ => zero) scale fun a₀ a₁ low high b =>
    guard b (add (guard a₀ (spread low b)) (guard a₁ (node zero (high b))))

def vanishes (a : Horner) : Bool := a.rec true Nat.beq fun _ _ low high => low.rec false high

variable {R : Type u} [CommRing R] (x : Nat → R)

def eval : Horner → Nat → R
  | zero, _ => 0
  | leaf p n, _ => (p : R) - (n : R)
  | node a b, i => eval a (i + 1) + x i * eval b i

theorem eval_shift (p n a i) : eval x (shift p n a) i = (p : R) - (n : R) + eval x a i := by
  induction a generalizing i <;> simp only [shift, eval, Nat.add_eq, Semiring.natCast_add] at * <;> grind only

theorem eval_add (a b i) : eval x (add a b) i = eval x a i + eval x b i := by
  induction a generalizing b i <;> cases b <;> simp only [add, eval, eval_shift] at * <;> (try simp only [*]) <;> grind only

theorem eval_scale (p n a i) : eval x (scale p n a) i = ((p : R) - (n : R)) * eval x a i := by
  induction a generalizing i <;>
    simp only [scale, eval, Nat.add_eq, Nat.mul_eq, Semiring.natCast_add, Semiring.natCast_mul] at * <;>
    (try simp only [*]) <;> grind only

theorem eval_spread {f c i} (h : ∀ b, eval x (f b) (i + 1) = c * eval x b (i + 1)) (a) :
    eval x (spread f a) i = c * eval x a i := by
  induction a <;> simp only [spread, eval] at * <;> (try simp only [*, eval]) <;> grind only

theorem eval_guard {a result i} (h : a = zero → eval x result i = 0) :
    eval x (guard a result) i = eval x result i := by
  cases a <;> first | rfl | exact (h rfl).symm

theorem eval_mul (a b i) : eval x (mul a b) i = eval x a i * eval x b i := by
  induction a generalizing b i with
  | zero => exact (Semiring.zero_mul _).symm
  | leaf p n => exact eval_scale ..
  | node a₀ a₁ low high =>
    have spreads := eval_spread x (fun b => low b (i + 1)) b
    have whole : eval x (add (guard a₀ (spread (mul a₀) b)) (guard a₁ (node zero (mul a₁ b)))) i
        = eval x (node a₀ a₁) i * eval x b i := by
      rw [eval_add, eval_guard, eval_guard] <;> (try rintro rfl) <;> simp only [eval, spreads, high] <;>
        clear low high spreads <;> grind only
    exact (eval_guard x (by rintro rfl; exact whole.trans (Semiring.mul_zero _))).trans whole

theorem eval_of_vanishes {a} (h : vanishes a = true) (i) : eval x a i = 0 := by
  induction a generalizing i with
  | zero => rfl
  | leaf p n => rw [eval, Nat.eq_of_beq_eq_true h, AddCommGroup.sub_self]
  | node a b low high =>
    have both : (vanishes a).rec false (vanishes b) = true := h
    cases first : vanishes a <;> rw [first] at both
    · contradiction
    · rw [eval, low first, high both, Semiring.mul_zero, Semiring.add_zero]

def generator (k index : Nat) : Horner := index.rec (node zero (leaf k 0)) fun _ a => node a zero

theorem eval_generator (k j i) : eval x (generator k j) i = (k : R) * x (i + j) := by
  induction j generalizing i <;> simp only [generator, eval] at * <;> grind only [Semiring.natCast_zero]

def power (a : Horner) (k exponent : Nat) : Horner := exponent.rec (leaf k 0) fun _ => mul a

theorem eval_power (a k n i) : eval x (power a k n) i = (k : R) * eval x a i ^ n := by
  induction n <;> simp only [power, eval, eval_mul, Semiring.pow_succ, Semiring.natCast_zero] at * <;> grind only

end Horner

namespace Term

def denominator (t : Term) : Nat :=
  t.rec (fun _ => 1) (fun _ => 1) (fun _ a => a) (fun _ _ => Nat.lcm) (fun _ _ => Nat.lcm) (fun _ _ => Nat.mul)
    (fun _ d a => a.mul (d.pred.add 1)) fun _ n a => a.pow n

/-- The term times `k` times its denominator, multiplied out. -/
def cleared (t : Term) : Nat → Horner :=
  let share (k a b : Nat) := k.mul ((a.lcm b).div a)
  t.rec (fun i k => .generator k i) (fun n k => .leaf (k.mul n) 0) (fun _ a k => .scale 0 1 (a k))
    (fun s t a b k => .add (a (share k s.denominator t.denominator)) (b (share k t.denominator s.denominator)))
    (fun s t a b k => .add (a (share k s.denominator t.denominator)) (.scale 0 1 (b (share k t.denominator s.denominator))))
    (fun _ _ a b k => .mul (a k) (b 1)) (fun _ _ a => a) fun _ n a k => .power (a 1) k n

def subst (images : List Term) : Term → Term
  | var i => images.getD i (nat 0)
  | nat n => nat n
  | neg a => neg (subst images a)
  | add a b => add (subst images a) (subst images b)
  | sub a b => sub (subst images a) (subst images b)
  | mul a b => mul (subst images a) (subst images b)
  | div a d => div (subst images a) d
  | pow a n => pow (subst images a) n

/-- A divisor of 0 counts as 1, so that denominators are positive. -/
def eval {R : Type u} [Field R] (x : Nat → R) : Term → R
  | var i => x i
  | nat n => OfNat.ofNat n
  | neg a => -eval x a
  | add a b => eval x a + eval x b
  | sub a b => eval x a - eval x b
  | mul a b => eval x a * eval x b
  | div a d => eval x a / OfNat.ofNat (d.pred + 1)
  | pow a n => eval x a ^ n

end Term

open Term

variable {R : Type u} [Field R] [LE R] [LT R] [LawfulOrderLT R] [IsLinearOrder R] [OrderedRing R]
variable {x : Nat → R} {a b p q f : Term}

theorem denominator_pos (t : Term) : 0 < t.denominator := by
  induction t with
  | var | nat => exact Nat.one_pos
  | neg _ a => exact a
  | add _ _ a b | sub _ _ a b => exact Nat.lcm_pos a b
  | mul _ _ a b => exact Nat.mul_pos a b
  | div _ _ a => exact Nat.mul_pos a (Nat.succ_pos _)
  | pow _ _ a => exact Nat.pow_pos a

theorem cast_ne_zero {n : Nat} (h : 0 < n) : (n : R) ≠ 0 := Field.natCast_ne_zero (Nat.ne_of_gt h)

theorem eval_cleared (t : Term) (k) : (t.cleared k).eval x 0 = ((k * t.denominator : Nat) : R) * t.eval x := by
  have share (k a b : Nat) : k.mul ((a.lcm b).div a) * a = k * a.lcm b :=
    (Nat.mul_assoc ..).trans (congrArg _ (Nat.div_mul_cancel (Nat.dvd_lcm_left a b)))
  have negation (a : Horner) : (a.scale 0 1).eval x 0 = -a.eval x 0 := by
    rw [Horner.eval_scale, Semiring.natCast_zero, Semiring.natCast_one]; clear share; grind only
  induction t generalizing k with
  | div t d a =>
    have cancel := Field.div_mul_cancel (x := t.eval x) (cast_ne_zero (Nat.succ_pos d.pred))
    show (t.cleared k).eval x 0 = ((k * (t.denominator * d.pred.succ) : Nat) : R) * (_ / OfNat.ofNat d.pred.succ)
    rw [a, ← Nat.mul_assoc, Semiring.natCast_mul _ d.pred.succ, Semiring.ofNat_eq_natCast, Semiring.mul_assoc,
      CommSemiring.mul_comm (d.pred.succ : R), cancel]
  | nat n =>
    show ((k * n : Nat) : R) - (0 : Nat) = ((k * 1 : Nat) : R) * OfNat.ofNat n
    rw [Semiring.ofNat_eq_natCast n, Nat.mul_one, Semiring.natCast_mul, Semiring.natCast_zero]
    clear share negation; grind only
  | var i =>
    show (Horner.generator k i).eval x 0 = ((k * 1 : Nat) : R) * x i
    rw [Horner.eval_generator, Nat.zero_add, Nat.mul_one]
  | neg t a =>
    show ((t.cleared k).scale 0 1).eval x 0 = ((k * t.denominator : Nat) : R) * -t.eval x
    rw [negation, a, Ring.mul_neg]
  | add s t a b =>
    show ((s.cleared _).add (t.cleared _)).eval x 0 = ((k * s.denominator.lcm t.denominator : Nat) : R) * (_ + _)
    rw [Horner.eval_add, a, b, share, share, Nat.lcm_comm, Semiring.left_distrib]
  | sub s t a b =>
    show ((s.cleared _).add ((t.cleared _).scale 0 1)).eval x 0 = ((k * s.denominator.lcm t.denominator : Nat) : R) * (_ - _)
    rw [Horner.eval_add, negation, a, b, share, share, Nat.lcm_comm]
    clear a b share negation; grind only
  | mul s t a b =>
    show ((s.cleared k).mul (t.cleared 1)).eval x 0 = ((k * (s.denominator * t.denominator) : Nat) : R) * (_ * _)
    simp only [Horner.eval_mul, a, b, Nat.one_mul, Semiring.natCast_mul]
    clear a b share negation; grind only
  | pow t n a =>
    show ((t.cleared 1).power k n).eval x 0 = ((k * t.denominator ^ n : Nat) : R) * _ ^ n
    simp only [Horner.eval_power, a, Nat.one_mul, Semiring.natCast_mul, Semiring.natCast_pow,
      CommSemiring.mul_pow, Semiring.mul_assoc]

def Equal (x : Nat → R) (a b : Term) : Prop := a.eval x = b.eval x

/-- Two terms are equal if their difference multiplies out to zero. -/
theorem expand (h : ((sub a b).cleared 1).vanishes = true) : Equal x a b := by
  have product := (eval_cleared (x := x) (sub a b) 1).symm.trans (Horner.eval_of_vanishes x h 0)
  have scale := cast_ne_zero (R := R) (Nat.mul_pos Nat.one_pos (denominator_pos (sub a b)))
  exact AddCommGroup.sub_eq_zero_iff.mp ((Field.of_mul_eq_zero product).resolve_left scale)

/-- The point whose coordinates are the values of the images. -/
def moved (x : Nat → R) (images : List Term) (i : Nat) : R := (images.getD i (nat 0)).eval x

theorem eval_subst (images) (t : Term) : (t.subst images).eval x = t.eval (moved x images) := by
  induction t <;> simp only [subst, eval, moved, *]

/-- An identity survives substitution, so large subterms need not be multiplied out. -/
theorem instantiate (images) (a b : Term) (h : ((sub a b).cleared 1).vanishes = true)
    (left : a.subst images = p) (right : b.subst images = q) : Equal x p q := by
  rw [Equal, ← left, ← right, eval_subst, eval_subst]; exact expand h

theorem moved_cons {images others} (head : Equal x a b) (tail : moved x images = moved x others) :
    moved x (a :: images) = moved x (b :: others) :=
  funext fun | 0 => head | i + 1 => congrFun tail i

/-- Equal subterms may replace each other. -/
theorem congruent (images others) (a : Term) (same : moved x images = moved x others)
    (left : a.subst images = p) (right : a.subst others = q) : Equal x p q := by
  rw [Equal, ← left, ← right, eval_subst, eval_subst, same]
