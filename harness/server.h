/* The server, which starts every test. */
#ifndef SUITECOV_SERVER_H
#define SUITECOV_SERVER_H

#include "setup.h"

/* Runs batches until the validator is done. */
HIDDEN __attribute__((noreturn)) void __suitecov_serve(const struct Server *server);

#endif
