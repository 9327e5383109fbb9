/* What the harness and the validator agree on. build.rs turns each #define into a Rust constant.
 * Shared memory is addressed in 32-bit words, so the layout is the same in both data models. */
#ifndef SUITECOV_PROTOCOL_H
#define SUITECOV_PROTOCOL_H

/* Descriptors that the fork server starts with. A test has none of them. */
#define FD_CHANNEL 3
#define FD_CONTROL 4
#define FD_STATE 5
#define FD_INPUTS 6

/* The control region: settings, a batch of jobs, then one copy of the map for each job.
 * Tests cannot see it. */
#define CONTROL_BYTES 0
#define CONTROL_STATE_BYTES 1
#define CONTROL_SLOTS 2
#define CONTROL_TRACE_CAPACITY 3
#define CONTROL_OPTIONS 4
#define CONTROL_STACK_FILL 5
/* The next job in the low half, the end of the batch in the high half. Both sides change it. */
#define CONTROL_CLAIM 6
#define CONTROL_DONE 7
#define CONTROL_JOBS 16
#define MAX_JOBS 256

#define OPTION_UNBUFFERED 1
#define OPTION_THREADS 2

#define JOB_INPUTS 0
#define JOB_START_S 1
#define JOB_START_NS 2
#define JOB_END_S 3
#define JOB_END_NS 4
#define JOB_CPU_S 5
#define JOB_CPU_US 6
#define JOB_PEAK_KIB 7
#define JOB_STATUS 8
/* Non-zero if the test left a process or a file. The server then stops, and is replaced. */
#define JOB_DIRTY 9
/* A copy of the first STATE_COPIED words of the state region. */
#define JOB_STATE 10
#define JOB_WORDS 16

/* The state region: what the running test writes. The map follows it, then the trace. */
#define STATE_MARK 0
#define STATE_DETAIL 1
#define STATE_FLAGS 2
#define STATE_USED 3
#define STATE_COPIED 4
#define STATE_PID 4
#define STATE_SITE 5
#define STATE_LOCK_OWNER 6
#define STATE_LOCK_DEPTH 7
#define STATE_TRACE_LENGTH 8
#define STATE_TRACE_CAPACITY 9
#define STATE_TRACE_START 10
#define STATE_INPUTS 12
#define STATE_WORDS 16

#define MARK_ABORTED 1
#define MARK_ASSUMED 2
#define MARK_EXHAUSTED 3
#define MARK_UNREADABLE 4
#define MARK_ERROR 5
#define MARK_UNDEFINED 6

#define FLAG_RETURNED 1
#define FLAG_ORDERLY 2
#define FLAG_LENIENT 4

/* A trace event is two words: a slot and zero, or a site and 1 + the input function's number. */
#define EVENT_WORDS 2

/* The inputs of one test: a header, one record for each input, then the bytes of strings.
 * A record holds a 16-bit mask of the classes as which the input can be read, a mask of those as
 * which TestCov 3.7 could not, and one cell for each class that the program uses. */
#define INPUTS_COUNT 0
#define INPUTS_STRIDE 1
#define INPUTS_CELLS 2
#define INPUTS_PARAMETER 13
/* The steps that a build for the generator may take; zero for any other. */
#define INPUTS_FUEL 14
#define INPUTS_WORDS 16
#define INPUTS_WINDOW 0x18000000

#define CLASS_CHAR 0
#define CLASS_LONG 1
#define CLASS_ULONG 2
#define CLASS_LONGLONG 3
#define CLASS_ULONGLONG 4
#define CLASS_INT128 5
#define CLASS_UINT128 6
#define CLASS_BOOL 7
#define CLASS_FLOAT 8
#define CLASS_DOUBLE 9
#define CLASS_STRING 10

/* The map of a build for the generator, in words. */
#define GUIDE_STEPS 1
#define GUIDE_RUNS 2
/* Where the outcome that INPUTS_PARAMETER names was missed most narrowly: the inputs read by then,
 * 1 for integers or 2 for reals, and the two operands of two words each. */
#define GUIDE_USED 3
#define GUIDE_KIND 4
#define GUIDE_LEFT 6
#define GUIDE_RIGHT 8
/* For each run of inputs of one function: its first input << 8 | the function's number. */
#define GUIDE_TYPES 16
/* Two words for each outcome, 0 if its comparison never ran. If it never came about, they are the
 * complement of the bits of the least distance, a double, so the top bit is set. Otherwise the top
 * byte counts the times, and the rest is the upper part of that complement, without the top bit,
 * for the misses since the last time. */
#define GUIDE_MOST_TIMES 100
#define GUIDE_DISTANCES 960

/* The one-byte messages of the server. */
#define SAY_READY 82
#define SAY_DONE 68
#define SAY_NO_MEMORY 77
#define SAY_NO_FORK 70

#endif
