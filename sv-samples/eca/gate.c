// An event-condition-action system for a gate.

extern void abort(void);
extern void __assert_fail(const char *, const char *, unsigned int, const char *);
void reach_error(void) { __assert_fail("0", "gate.c", 5, "reach_error"); }
extern int __VERIFIER_nondet_int(void);
extern void exit(int);

int position = 0, locked = 0;

int calculate_output(int input) {
  if (input == 1 && position == 0 && !locked) {
    position = 1;
    return 21;
  } else if (input == 2 && position == 1) {
    position = 2;
    return 22;
  } else if (input == 3 && position != 1) {
    locked = !locked;
    return 23;
  } else if (input == 4 && position == 2) {
    position = 0;
    return 24;
  }
  if (locked && position == 2 && input == 1) reach_error();
  return -1;
}

int main(void) {
  while (1) {
    int input = __VERIFIER_nondet_int();
    if (input < 1 || input > 4) exit(0);
    calculate_output(input);
  }
}
