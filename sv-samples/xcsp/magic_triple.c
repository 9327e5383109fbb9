// A constraint problem: the error is reached by its solution.

extern void abort(void);
extern void __assert_fail(const char *, const char *, unsigned int, const char *);
void reach_error(void) { __assert_fail("0", "magic_triple.c", 5, "reach_error"); }
extern int __VERIFIER_nondet_int(void);
void assume_abort_if_not(int cond) {
  if (!cond) abort();
}

int main(void) {
  int x = __VERIFIER_nondet_int();
  int y = __VERIFIER_nondet_int();
  int z = __VERIFIER_nondet_int();
  assume_abort_if_not(0 < x && x < y && y < z && z < 30);
  assume_abort_if_not(x * x + y * y == z * z);
  assume_abort_if_not(x + y + z == 40);
  reach_error();
  return 0;
}
