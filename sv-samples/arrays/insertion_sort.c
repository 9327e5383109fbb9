// Sorts five numbers and checks the result.

extern void abort(void);
extern void __assert_fail(const char *, const char *, unsigned int, const char *);
void reach_error(void) { __assert_fail("0", "insertion_sort.c", 5, "reach_error"); }
extern int __VERIFIER_nondet_int(void);

int main(void) {
  int a[5];
  for (int i = 0; i < 5; i++) {
    a[i] = __VERIFIER_nondet_int();
  }
  for (int i = 1; i < 5; i++) {
    int key = a[i], j = i;
    while (j > 0 && a[j - 1] > key) {
      a[j] = a[j - 1];
      j--;
    }
    a[j] = key;
  }
  for (int i = 1; i < 5; i++) {
    if (a[i - 1] > a[i]) reach_error();
  }
  return 0;
}
