// A mail client whose features interact: forwarding loses the encryption.

extern void abort(void);
extern void __assert_fail(const char *, const char *, unsigned int, const char *);
void reach_error(void) { __assert_fail("0", "mail.c", 5, "reach_error"); }
extern _Bool __VERIFIER_nondet_bool(void);

_Bool with_encryption, with_forwarding, with_signature;

void deliver(int encrypted, int hops) {
  if (with_encryption && !encrypted) reach_error();
  if (with_forwarding && hops == 0) deliver(with_signature ? encrypted : 0, 1);
}

int main(void) {
  with_encryption = __VERIFIER_nondet_bool();
  with_forwarding = __VERIFIER_nondet_bool();
  with_signature = __VERIFIER_nondet_bool();
  deliver(with_encryption, 0);
  return 0;
}
