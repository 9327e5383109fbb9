/* The runtime that is linked to each program, as one translation unit. */
#include "server.h"
#include "endings.h"
#include "guide.h"
#include "verifier.h"
