extern void __suitecov_error(void), __suitecov_trace(unsigned);
#line 1 "p.c"
int __VERIFIER_nondet_int(void);
int main(void) { if (__VERIFIER_nondet_int()) { __suitecov_1: __asm__("movl $0x5c0fe7a1,0x10000000+4*1");  return 1; }  else { __suitecov_2: __asm__("movl $0x5c0fe7a1,0x10000000+4*2"); }  return 0; }

