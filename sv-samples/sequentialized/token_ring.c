// Three processes pass a token under a scheduler, in the style of CIL output.

extern void abort(void);
extern void __assert_fail(const char *, const char *, unsigned int, const char *);
void reach_error(void) { __assert_fail("0", "token_ring.c", 5, "reach_error"); }
extern int __VERIFIER_nondet_int(void);

int token = 0;
int passes = 0;

int main(void) {
  int chosen;
  {
    while (1) {
    while_0_continue: /* CIL Label */;
      if (passes >= 3) {
        goto while_0_break;
      } else {
      }
      chosen = __VERIFIER_nondet_int();
      if (chosen == token) {
        token = (token + 1) % 3;
        passes++;
      } else {
        if (chosen < 0) {
          return 0;
        } else {
        }
      }
    }
  while_0_break: /* CIL Label */;
  }
  if (token != 0) {
    reach_error();
  } else {
  }
  return 0;
}
