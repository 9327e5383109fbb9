/* The server's side of replay in place: hands jobs to a runner, and takes its results.
 *
 * A test that runs in place has no effect outside the runner's memory. So the runner works ahead
 * through the batch, and any result can be thrown away and had again from a fork. */
#include "in_place.h"

#include "runner.h"

/* Rough costs, in microseconds. They only choose between two ways that give the same rows. */
enum {
    FORK_COST = 100,
    RUNNER_COST = 300,
    /* A job that takes longer gains nothing from running in place, and the validator should watch it. */
    LONG_JOB = 1500,
    /* With `OPTION_PATIENT`, only a job that may never end is long. */
    ENDLESS_JOB = 100000,
    /* Runners are tried until they have wasted this much, and what they save counts up to this much. */
    MOST_WASTE = 5000,
    MOST_GAIN = 20000,
};

enum {
    POLL_MILLISECONDS = 2,
    /* A runner that gets no core for so many polls is given up. */
    MOST_IDLE_POLLS = 100,
    /* A job that must be forked waits for so many polls, while the runner does those behind it. */
    MOST_POLLS_BEFORE_FORK = 4,
};

/* This is `struct pollfd`. */
struct Watch {
    int fd;
    short wanted, happened;
};
enum { POLLIN = 1 };

static int is_patient(void) {
    return (setup->options & OPTION_PATIENT) != 0;
}

static void add_gain(struct InPlace *self, long microseconds) {
    const long sum = self->gain_microseconds + microseconds;
    self->gain_microseconds = sum < MOST_GAIN ? sum : MOST_GAIN;
}

/* The runner shares the file's position with the server, and moves it with each result. */
static void count_results(struct InPlace *self) {
    enum { SEEK_CUR = 1 };
    self->written = (u32)EARLY_CALL(SYS_LSEEK, FD_REPLAY, 0, SEEK_CUR) - setup->plan.results_offset;
}

static int has_result(const struct InPlace *self) {
    return self->taken < self->written;
}

static void close_pipes(struct InPlace *self) {
    EARLY_CALL(SYS_CLOSE, self->tickets[0]);
    EARLY_CALL(SYS_CLOSE, self->tickets[1]);
    EARLY_CALL(SYS_CLOSE, self->replies);
}

/* Ends the runner, if there is one. The results that it has written stay. */
static void stop_runner(struct InPlace *self) {
    if (!self->runner)
        return;

    EARLY_CALL(SYS_KILL, self->runner, SIGKILL);
    while (EARLY_CALL(SYS_WAIT4, self->runner, 0, WALL) == -EINTR) {
    }
    close_pipes(self);

    if (self->is_running)
        count_results(self);
    self->runner = 0;
    self->is_running = 0;
}

static int start_runner(struct InPlace *self) {
    int replies[2] = {-1, -1};

    add_gain(self, -RUNNER_COST);
    self->tickets[0] = self->tickets[1] = -1;
    const int has_pipes = !EARLY_CALL(SYS_PIPE, self->tickets) && !EARLY_CALL(SYS_PIPE, replies);

    const long runner = has_pipes ? fork_process() : -1;
    if (runner == 0)
        __suitecov_become_runner(self->tickets[0], replies[1]);

    EARLY_CALL(SYS_CLOSE, replies[1]);
    self->replies = replies[0];
    if (runner < 0) {
        close_pipes(self);
        return 0;
    }

    self->runner = runner;
    self->cpu_microseconds = 0;
    return 1;
}

/* Gives the runner the jobs from `first` to the end of the batch. The tickets are written in parts
 * and then erased, as they hold a secret and every forked test inherits this stack. */
static __attribute__((noinline)) void start_round(struct InPlace *self,
                                                  volatile struct Control *control, u32 first) {
    enum { SEEK_SET = 0, TICKETS_AT_ONCE = 96 };
    _Static_assert((MAX_JOBS + 1) * sizeof(struct Ticket) <= PAGE_BYTES, "any pipe holds a round");

    volatile struct Job *jobs = jobs_of(control);
    struct Ticket tickets[TICKETS_AT_ONCE];
    const u32 end = control->claim >> 16;
    u32 count = 0;

    self->is_running = 1;
    self->written = self->taken;
    EARLY_CALL(SYS_LSEEK, FD_REPLAY, setup->plan.results_offset + self->taken, SEEK_SET);

    for (u32 number = first; number <= end; number++) {
        tickets[count].inputs = number < end ? jobs[number].inputs : END_OF_ROUND;
        tickets[count].map_address = control->map_address;
        tickets[count].runner = (int)self->runner;

        if (++count == TICKETS_AT_ONCE || number == end) {
            EARLY_CALL(SYS_WRITE, self->tickets[1], tickets, count * sizeof *tickets);
            count = 0;
        }
    }
    fill_bytes(tickets, 0, sizeof tickets);
}

/* Waits a moment for the round to end, and brings `written` up to date. */
static void poll_runner(struct InPlace *self) {
    struct Watch replies = {self->replies, POLLIN, 0};
    char reply;

    if (EARLY_CALL(SYS_POLL, &replies, 1, POLL_MILLISECONDS) <= 0) {
        count_results(self);
    } else if (EARLY_CALL(SYS_READ, self->replies, &reply, 1) == 1) {
        count_results(self);
        self->is_running = 0;
    } else {
        stop_runner(self);
    }
}

static u32 runner_microseconds(const struct InPlace *self) {
    enum { CPUCLOCK_SCHED = 2 };
    long time[2] = {0, 0};

    EARLY_CALL(SYS_CLOCK_GETTIME, (int)(~(u32)self->runner << 3 | CPUCLOCK_SCHED), time);
    return (u32)time[0] * 1000000 + (u32)time[1] / 1000;
}

/* Waits for the result of the job that the runner is at. If that takes long, the runner is ended. */
static void await_result(struct InPlace *self) {
    if (!self->is_running)
        return;

    for (int polls = 1; self->is_running && !has_result(self); polls++) {
        poll_runner(self);
        if (!self->is_running || has_result(self))
            break;

        const u32 used = runner_microseconds(self) - self->cpu_microseconds;
        if (is_patient() ? used > ENDLESS_JOB : used > LONG_JOB || polls == MOST_IDLE_POLLS)
            stop_runner(self);
    }

    if (!has_result(self))
        add_gain(self, -LONG_JOB);
}

/* Takes the next result for a job, unless that job needs a fork. */
static int take_result(struct InPlace *self, volatile struct Job *job) {
    const u32 offset = setup->plan.results_offset + self->taken;
    struct Replayed result = {.needs_fork = 1};
    EARLY_CALL(SYS_PREAD, FD_REPLAY, &result, sizeof result, offset);

    /* A runner that is killed may leave half a result. */
    const u32 bytes = sizeof result + result.map_bytes + state_bytes();
    if (result.map_bytes > setup->map_bytes || bytes > self->written - self->taken) {
        stop_runner(self);
        self->written = self->taken;
        return 0;
    }

    const u32 microseconds = result.cpu_microseconds - self->cpu_microseconds;
    self->cpu_microseconds = result.cpu_microseconds;
    self->taken += bytes;
    if (result.needs_fork) {
        add_gain(self, -(long)(microseconds < MOST_WASTE ? microseconds : MOST_WASTE));
        return 0;
    }

    add_gain(self, FORK_COST);
    job->replayed = offset;
    job->wait_status = result.wait_status;
    job->cpu_microseconds = microseconds;
    job->peak_kib = result.peak_kib;
    return 1;
}

int __suitecov_run_in_place(struct InPlace *self, volatile struct Control *control, u32 number) {
    volatile struct Job *job = jobs_of(control) + number;

    if (!self->is_running && !has_result(self)) {
        const int is_worth_it = is_patient() || self->gain_microseconds > -MOST_WASTE;
        if (setup->plan.steps && is_worth_it && (self->runner || start_runner(self)))
            start_round(self, control, number);
    }

    await_result(self);
    if (has_result(self) && take_result(self, job))
        return 1;

    for (int polls = 0; self->is_running && polls < MOST_POLLS_BEFORE_FORK; polls++)
        poll_runner(self);
    stop_runner(self);
    return 0;
}

/* While runners do not pay, they get about a thirtieth of the time of the forked jobs. */
void __suitecov_note_fork(struct InPlace *self, volatile struct Job *job) {
    const u32 microseconds = job->cpu_seconds ? 1000000 : job->cpu_microseconds;

    if (self->gain_microseconds < 0)
        add_gain(self, (long)(microseconds / 32));
}

void __suitecov_end_batch(struct InPlace *self) {
    /* The runner's reply may still be on its way, though its last result has been read. */
    if (self->is_running && !has_result(self))
        poll_runner(self);

    /* Unread results would also leave the runner's clock ahead of the server's copy. */
    if (self->is_running || has_result(self))
        stop_runner(self);
    self->written = self->taken = 0;
}

void __suitecov_watch_idle_runner(struct InPlace *self) {
    struct Watch watches[] = {{FD_CHANNEL, POLLIN, 0}, {self->replies, POLLIN, 0}};

    if (self->runner && EARLY_CALL(SYS_POLL, watches, 2, -1) > 0 && watches[1].happened)
        stop_runner(self);
}
