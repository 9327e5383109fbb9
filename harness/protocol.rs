// What the harness and the validator agree on. This file is the only definition.
//
// `src/protocol.rs` includes it as Rust. `build.rs` includes it too, and writes it out as the C
// header `protocol.h`, with an assertion for the offset of every field. All fields have a fixed
// width, so the layouts are the same in both data models.
//
// The two sides share four files in memory:
//
//   control   `Control`, then a batch of `Job`s, then what each job left in the state file.
//             Tests cannot see it.
//   state     The coverage map, then `State`, then its extra bytes, then the trace.
//             The running test writes it.
//   inputs    For each job an `InputsHeader` header, its records and its strings. Tests can only read it.
//   replay    A `RestorePlan`, its steps, the snapshot that they copy from, and for each job that ran
//             in place a `Replayed` and what it left. No process of the sandbox maps it.

constants! {
    usize {
        /// The socket on which the fork server gets batches and answers. A test has none of these.
        FD_CHANNEL = 3;
        FD_CONTROL = 4;
        FD_STATE = 5;
        FD_INPUTS = 6;
        FD_REPLAY = 7;

        MAX_JOBS = 256;
        MAX_RESTORE_STEPS = 64;
        PAGE_BYTES = 4096;
        /// A spare argument of `tgkill` by which the sandbox knows that the harness resends a signal.
        RESENT_SIGNAL = 0x7e5e_4751;

        // The ways in which an input can be read. `InputsHeader::cells` is indexed by them.
        CLASS_CHAR = 0;
        CLASS_LONG = 1;
        CLASS_ULONG = 2;
        CLASS_LONGLONG = 3;
        CLASS_ULONGLONG = 4;
        CLASS_INT128 = 5;
        CLASS_UINT128 = 6;
        CLASS_BOOL = 7;
        CLASS_FLOAT = 8;
        CLASS_DOUBLE = 9;
        CLASS_STRING = 10;
        CLASSES = 11;

        // What comes of reading an input as some class.
        READ_EXACTLY = 0;
        READ_FAILS = 1;
        /// TestCov 3.7 could not have read it.
        READ_LENIENTLY = 2;
        /// It is out of range, and gives the nearest value.
        READ_SATURATED = 3;

        // Marks say how a test ended, where the wait status cannot. They are the first words of the
        // coverage map, and the harness sets them with probes, so that inputs cannot forge them.
        /// The program called `abort` or failed an assertion.
        MARK_ABORTED = 0;
        MARK_ASSUMED = 1;
        MARK_EXHAUSTED = 2;
        MARK_UNREADABLE = 3;
        MARK_ERROR = 4;
        MARK_UNDEFINED = 5;
        /// `main` returned.
        MARK_RETURNED = 6;
        /// The exit handlers and destructors have run.
        MARK_ORDERLY = 7;
        /// The test came to a loop that is endless by its text.
        MARK_ENDLESS = 8;
        MARKS = 9;

        /// The most changes of input function that `Guide::types` holds.
        GUIDE_TYPE_RUNS = 942;
        /// The most misses that a `Guide` lists.
        GUIDE_MISSES = 48;
        /// The most characters of a string in a build for the generator.
        GUIDE_STRING_CHARACTERS = 255;

        /// The frames that a test notes when it ends. The harness and a stub may come before the
        /// program's own.
        PLACE_FRAMES = 6;
    }

    u32 {
        /// Where the compiled probes store, until the validator gives them their secret place.
        /// This is the address of slot 0, and the marks lie just below it.
        PLACEHOLDER_ADDRESS = 0x1000_0000;
        /// The `InputsHeader::parameter` with which a trace has each visit of a goal, and not only the first.
        TRACE_EVERY_VISIT = 1;

        /// What the compiled probes store, until the validator gives each its secret value.
        PLACEHOLDER_VALUE = 0x5c0f_e7a1;

        // The coverage map lies somewhere in a window that is otherwise inaccessible. The windows
        // keep clear of AddressSanitizer's shadow memory and of the program.
        MAP_WINDOW_ILP32 = 0x0010_0000;
        MAP_WINDOW_LP64 = 0x5800_0000;
        MAP_WINDOW_BYTES = 0x1fe0_0000;
        /// The harness's own page of settings, which a test can only read. The inputs lie below it,
        /// if there is room.
        SETUP_ADDRESS = 0x5000_0000;
        /// The harness has a stack of its own, so that it leaves nothing on the program's.
        OWN_STACK_ADDRESS = 0x5000_8000;
        OWN_STACK_BYTES = 0x4000;
        /// Where a test finds its `State`.
        STATE_ADDRESS = 0x5001_0000;

        /// The validator reads the output, which therefore has no buffer: a crash must lose none of it.
        OPTION_CAPTURED = 1;
        /// The program starts threads, whose stacks must not be as large as the main one.
        OPTION_THREADS = 2;
        /// The C library's heap is set up before the first test, so that `malloc` needs no system call.
        OPTION_READY_HEAP = 4;
        /// The processor has `xrstor`.
        OPTION_XSAVE = 8;
        /// The C library keeps the true id of the main thread, as it may hand that to the kernel.
        OPTION_TRUE_THREAD_ID = 16;
        /// Tests run in place even where a fork would be faster.
        OPTION_PATIENT = 32;
        /// Nothing can get a test out of an endless loop, so it may end there.
        OPTION_UNDISTURBED = 64;

        // What a `RestoreStep` does with its memory.
        /// It is filled from the snapshot.
        RESTORE_COPY = 0;
        RESTORE_ZERO = 1;
        /// Its pages are dropped, as they had never been touched.
        RESTORE_DISCARD = 2;
        /// It was free, and whatever the test has mapped there is unmapped.
        RESTORE_UNMAP = 3;

        // How a forked test is watched, to learn where it ends.
        WATCH_NOTHING = 0;
        /// It answers `PLACE_SIGNAL`.
        WATCH_LIMITS = 1;
        /// It also catches its crashes.
        WATCH_CRASHES = 2;
        /// It catches every signal that would end it, and its threads get stacks for that.
        WATCH_CLOSELY = 3;
        /// It stops at each return from a function of the program.
        WATCH_RETURNS = 4;
        /// It stops after each instruction.
        WATCH_STEPS = 5;
        /// The validator asks a test where it is with this signal. The C library keeps it for itself,
        /// so a program can neither block it nor see its handler.
        PLACE_SIGNAL = 32;

        GUIDE_INTEGERS = 1;
        GUIDE_REALS = 2;
        /// The count of an outcome stops here.
        GUIDE_MOST_TIMES = 100;
    }

    u8 {
        // The messages of the fork server.
        SAY_READY = b'R';
        SAY_DONE = b'D';
        SAY_NO_MEMORY = b'M';
        SAY_NO_FORK = b'F';
    }
}

structs! {
    /// How forked tests are watched.
    struct WatchSettings {
        /// One of the `WATCH_*` constants.
        level: u32,
        /// Unless this is zero, a test under `WATCH_CLOSELY` ends once it has been larger.
        memory_kib: u32,
        /// For returns and steps, the offsets in the executable between which the program's code lies.
        code_start: u32,
        code_end: u32,
    }

    /// The settings of a fork server, and the progress of its batch.
    struct Control {
        /// The size of the control file.
        control_bytes: u32,
        /// The size of the state file.
        state_bytes: u32,
        /// How far the inputs file may grow.
        inputs_bytes: u32,
        /// The size of the pages that hold the coverage map.
        map_bytes: u32,
        /// The secret address of those pages in a test.
        map_address: u32,
        /// The bytes after `State` that are cleared for each test: the `Guide` with its distances,
        /// or one for each slot that the trace has seen.
        extra_bytes: u32,
        trace_capacity: u32,
        /// A set of `OPTION_*` bits.
        options: u32,
        /// The byte that a test finds in its fresh stack.
        stack_fill: u32,
        watch: WatchSettings,
        /// The next job in the low half, the end of the batch in the high half. Both sides change it.
        claim: u32,
        /// The number of jobs that have ended.
        done: u32,
        /// The size of `main`'s stack, if that is moved.
        stack_pages: u32,
        /// If it is not zero, `main` runs this far below the kernel's stack, and the heap is moved too.
        stack_offset: u64,
        /// If it is not zero, the program has been moved away from this address.
        decoy_address: u64,
    }

    /// One test of a batch: where its inputs are, and how its process ended.
    struct Job {
        /// The offset of its `InputsHeader` in the inputs file.
        inputs: u32,
        start_seconds: u32,
        start_nanoseconds: u32,
        end_seconds: u32,
        end_nanoseconds: u32,
        cpu_seconds: u32,
        cpu_microseconds: u32,
        peak_kib: u32,
        wait_status: u32,
        /// The test left a process or a file. The server then stops, and is replaced.
        is_dirty: u32,
        /// If the test ran in place, the offset of its `Replayed` in the replay file. It then has no
        /// start or end time, and no record in the control file.
        replayed: u32,
    }

    /// How to bring the program's memory back to what it was before its first code ran.
    struct RestorePlan {
        /// The address space that a process which runs tests in place may have.
        most_address_bytes: u64,
        /// The number of `RestoreStep`s that follow. Without any, every test is forked.
        steps: u32,
        /// Where in the replay file the snapshot begins.
        snapshot_offset: u32,
        /// Where in the replay file the first `Replayed` goes.
        results_offset: u32,
        /// A test after which that process has been larger than this is forked, to learn its own size.
        most_resident_kib: u32,
    }

    struct RestoreStep {
        address: u64,
        bytes: u64,
        /// One of the `RESTORE_*` constants.
        action: u64,
    }

    /// How a test ended that ran in place. A part of its coverage map follows, and then its `State`
    /// with the extra bytes.
    struct Replayed {
        /// The test needs a process of its own, and what it did here does not count.
        needs_fork: u32,
        /// What `wait` would have told of such a process.
        wait_status: u32,
        /// The CPU time of all tests so far. It wraps around.
        cpu_microseconds: u32,
        peak_kib: u32,
        /// The offset and the size of the part of the map outside which there are only zeros.
        map_start: u32,
        map_bytes: u32,
    }

    /// What the harness notes while a test runs. No test can gain by it, so its place is no secret.
    struct State {
        /// The address of the test's `InputsHeader`.
        inputs: u64,
        inputs_used: u32,
        /// The number of the undefined function or of the input function that ended the test.
        last_function: u32,
        /// One bit for each of `READ_LENIENTLY` and `READ_SATURATED` that some input was read as.
        odd_readings: u32,
        /// The process of the test itself, as opposed to those that it forks. It is zero for a
        /// test that runs in place, which cannot fork.
        pid: u32,
        /// 1 + the number of the input call that is under way, in a traced build.
        site: u32,
        /// The thread that is in an atomic section.
        lock_owner: u32,
        lock_depth: u32,
        trace_length: u32,
        trace_capacity: u32,
        /// The offset of the first `TraceEvent` from the start of `State`.
        trace_offset: u32,
        /// The C library's `pthread_create`, while the harness stands in for it.
        create_thread: u64,
        /// The machine's clock when the test first asked for the time, with the seconds in the upper half.
        clock_origin: u64,
        /// How many random numbers the test has drawn.
        random_draws: u32,
        /// The test has jumped to where the program would be if it had not been moved.
        hit_decoy: u32,
        /// The instructions that the test was at when it ended, innermost first, as offsets in the
        /// executable. Frames in libraries are left out.
        frames: [u32; PLACE_FRAMES],
        /// The offset of the call with which the program has aborted.
        abort_call: u32,
        /// The test has noted its frames on `PLACE_SIGNAL`.
        has_answered: u32,
    }

    /// A probe that was hit for the first time, or an input that was asked for.
    struct TraceEvent {
        /// The slot, or `State::site`.
        subject: u32,
        /// 0 for a probe, or 1 + the number of the input function.
        function: u32,
        /// For an input, the last byte of the call that asked for it, as an offset in the executable.
        call: u32,
    }

    /// The header of a test's inputs. The records follow it, then the bytes of strings.
    struct InputsHeader {
        count: u32,
        /// The size of a record, which is a `InputRecord` and a cell for each class that is used.
        stride: u32,
        /// For each class, the offset of its cell in a record.
        cells: [u32; CLASSES],
        /// The mutant to switch on, or the outcome whose operands the generator wants.
        parameter: u32,
        /// The steps that a build for the generator may take; zero for any other build.
        fuel: u32,
        /// The inputs are the search's genes, of which a string or a 128-bit integer takes several.
        has_genes: u32,
    }

    /// The start of an input's record.
    struct InputRecord {
        /// Two bits for each class, from the lowest, which hold one of the `READ_*` constants.
        readings: u32,
    }

    /// What a build for the generator reports.
    ///
    /// A `u64` for each outcome follows it, which is 0 if the comparison never ran. If the outcome
    /// never came about, it is the complement of the bits of the least distance, a double, so the
    /// top bit is set. Otherwise the top byte counts the times, and the rest is the upper part of
    /// that complement, without the top bit, for the misses since the last time.
    struct Guide {
        /// The operands with which the outcome that `InputsHeader::parameter` names was missed most narrowly.
        left: u64,
        right: u64,
        /// The operands of that outcome's first misses, if they are integers.
        missed_left: [u64; GUIDE_MISSES],
        missed_right: [u64; GUIDE_MISSES],
        /// The inputs that had been read at each of those, and the number of them.
        missed_inputs: [u32; GUIDE_MISSES],
        misses: u32,
        /// `GUIDE_INTEGERS` or `GUIDE_REALS`, or 0 if it was never missed.
        operand_kind: u32,
        /// The number of an `instrument::OperandType`, in a build that tells the types.
        operand_type: u32,
        /// The inputs that had been read at the narrowest miss.
        inputs_used: u32,
        steps: u32,
        type_runs: u32,
        /// For each run of inputs of one function: its first input << 8 | the function's number.
        types: [u32; GUIDE_TYPE_RUNS],
    }
}
