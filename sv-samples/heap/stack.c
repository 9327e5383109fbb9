// Pushes to and pops from a linked stack, and counts its depth.

#include <assert.h>
#include <stdlib.h>

void reach_error(void) { assert(0); }
extern _Bool __VERIFIER_nondet_bool(void);

struct node {
  struct node *next;
};

int main(void) {
  struct node *top = NULL;
  int depth = 0;
  while (depth < 10 && __VERIFIER_nondet_bool()) {
    struct node *pushed = malloc(sizeof *pushed);
    if (pushed == NULL) abort();
    pushed->next = top;
    top = pushed;
    depth++;
  }
  while (top != NULL) {
    struct node *next = top->next;
    free(top);
    top = next;
    depth--;
  }
  if (depth != 0) reach_error();
  return 0;
}
