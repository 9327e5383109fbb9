// Euclid's algorithm by subtraction.

extern void abort(void);
extern void __assert_fail(const char *, const char *, unsigned int, const char *);
void reach_error(void) { __assert_fail("0", "gcd.c", 5, "reach_error"); }
extern int __VERIFIER_nondet_int(void);

int gcd(int a, int b) {
  if (a == b) return a;
  return a > b ? gcd(a - b, b) : gcd(a, b - a);
}

int main(void) {
  int a = __VERIFIER_nondet_int();
  int b = __VERIFIER_nondet_int();
  if (a < 1 || b < 1 || a > 1000 || b > 1000) return 0;
  if (a % gcd(a, b) != 0) reach_error();
  return 0;
}
