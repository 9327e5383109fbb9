// A saturating addition of bytes that is wrong when the sum is exactly 256.

extern void abort(void);
extern void __assert_fail(const char *, const char *, unsigned int, const char *);
void reach_error(void) { __assert_fail("0", "saturating_add.c", 5, "reach_error"); }
extern unsigned char __VERIFIER_nondet_uchar(void);

unsigned char add(unsigned char a, unsigned char b) {
  unsigned int sum = a + b;
  return sum > 256 ? 255 : (unsigned char)sum;
}

int main(void) {
  unsigned char a = __VERIFIER_nondet_uchar();
  unsigned char b = __VERIFIER_nondet_uchar();
  if (add(a, b) < a) reach_error();
  return 0;
}
