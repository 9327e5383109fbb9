// A 64-bit driver routine that reads a packet header from memory.

extern void abort(void);
extern void __assert_fail(const char *, const char *, unsigned int, const char *);
void reach_error(void) { __assert_fail("0", "packet.c", 5, "reach_error"); }
extern void __VERIFIER_nondet_memory(void *, unsigned long);
extern unsigned long __VERIFIER_nondet_ulong(void);

struct header {
  unsigned char kind;
  unsigned char flags;
  unsigned short length;
};

static inline int is_control(const struct header *header) { return header->kind >= 0x80; }

int main(void) {
  struct header header;
  __VERIFIER_nondet_memory(&header, sizeof header);
  if (is_control(&header)) return 0;
  unsigned long address = __VERIFIER_nondet_ulong();
  if (address < 0x100000000ul) return 1;
  do {
    if (header.flags & 1) header.length /= 2;
  } while (0);
  if (address + header.length < address) reach_error();
  return 0;
}
