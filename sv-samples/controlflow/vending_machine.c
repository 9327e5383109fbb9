// A vending machine. Its service mode can sell from an empty shelf.

extern void abort(void);
extern void __assert_fail(const char *, const char *, unsigned int, const char *);
void reach_error(void) { __assert_fail("0", "vending_machine.c", 5, "reach_error"); }
extern int __VERIFIER_nondet_int(void);

int credit = 0, stock = 1;

void service(int code) {
  if (code == 7) {
    stock = 3;
  } else if (code == 9) {
    stock--;
  } else {
    credit = 0;
  }
}

int main(void) {
  for (int round = 0; round < 6; round++) {
    switch (__VERIFIER_nondet_int()) {
    case 1:
      credit += 50;
      break;
    case 2:
      if (credit >= 100 && stock > 0) {
        credit -= 100;
        stock--;
      }
      break;
    case 3:
      if (__VERIFIER_nondet_int() == 4711) {
        service(__VERIFIER_nondet_int());
      }
      break;
    default:
      return 0;
    }
    if (stock < 0) reach_error();
  }
  return 0;
}
