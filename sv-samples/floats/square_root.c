// Newton's iteration for a square root, checked against a tolerance.

extern void abort(void);
extern void __assert_fail(const char *, const char *, unsigned int, const char *);
void reach_error(void) { __assert_fail("0", "square_root.c", 5, "reach_error"); }
extern double __VERIFIER_nondet_double(void);
void assume_abort_if_not(int cond) {
  if (!cond) abort();
}

int main(void) {
  double x = __VERIFIER_nondet_double();
  assume_abort_if_not(x >= 0.25 && x <= 1e6);
  double root = x < 1.0 ? 1.0 : x;
  for (int i = 0; i < 8; i++) {
    root = (root + x / root) / 2;
  }
  double error = root * root - x;
  if (error > 1e-3) reach_error();
  return 0;
}
