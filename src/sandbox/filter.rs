//! The seccomp filters, for x86-64 and i386 alike: a program may use either way into the kernel.
//!
//! Whatever is not listed fails with ENOSYS. That covers sockets and `socketcall`, System V and
//! POSIX IPC, `ptrace`, `io_uring`, mounts, new process groups, and changes of mode, owner or time.

use libc::sock_filter;

const X86_64: u32 = 0xc000_003e;
const I386: u32 = 0x4000_0003;

/// A system call: its name, and its numbers on x86-64 and i386.
type Call = (&'static str, &'static [u32], &'static [u32]);

#[rustfmt::skip]
const ALLOWED: &[Call] = &[
    ("read", &[0, 17, 19], &[3, 180, 145]), ("write", &[1, 18, 20], &[4, 181, 146]),
    ("close", &[3, 436], &[6, 436]), ("lseek", &[8], &[19, 140]), ("sendfile", &[40], &[187, 239]),
    ("stat", &[4, 5, 6, 262, 332], &[106, 107, 108, 195, 196, 197, 300, 383]),
    ("statfs", &[137, 138], &[99, 100, 268, 269]), ("access", &[21, 269, 439], &[33, 307, 439]),
    ("readlink", &[89, 267], &[85, 305]), ("getdents", &[78, 217], &[141, 220]),
    ("getcwd", &[79], &[183]), ("chdir", &[80, 81], &[12, 133]), ("umask", &[95], &[60]),
    ("dup", &[32, 33, 292], &[41, 63, 330]), ("pipe", &[22, 293], &[42, 331]),
    ("fsync", &[74, 75], &[118, 148]), ("ftruncate", &[77], &[93, 194]),
    ("poll", &[7, 271], &[168, 309, 414]), ("select", &[23, 270], &[82, 142, 308, 413]),
    ("mmap", &[9], &[90, 192]), ("mprotect", &[10], &[125]), ("munmap", &[11], &[91]),
    ("brk", &[12], &[45]), ("mremap", &[25], &[163]), ("msync", &[26], &[144]),
    ("mincore", &[27], &[218]), ("madvise", &[28], &[219]),
    ("sigaction", &[13], &[48, 67, 174]), ("sigprocmask", &[14], &[126, 175]),
    ("sigreturn", &[15], &[119, 173]), ("sigpending", &[127], &[176]),
    ("sigwait", &[34, 128, 130], &[29, 177, 179, 421]), ("sigaltstack", &[131], &[186]),
    ("restart_syscall", &[219], &[0]), ("sleep", &[35, 230], &[162, 267, 407]),
    ("alarm", &[36, 37, 38], &[27, 104, 105]),
    ("timer", &[222, 223, 224, 225, 226], &[259, 260, 261, 262, 263, 408, 409]),
    ("time", &[96, 201, 228, 229], &[13, 78, 265, 266, 403, 406]),
    ("getpid", &[39, 110, 111, 121, 124, 186], &[20, 64, 65, 132, 147, 224]),
    ("getuid", &[102, 104, 107, 108, 115, 118, 120], &[24, 47, 49, 50, 199, 200, 201, 202, 205, 209, 211]),
    ("getrlimit", &[97, 160], &[75, 76, 191]), ("getrusage", &[98, 100], &[77, 43]),
    ("uname", &[63, 99], &[122, 116]), ("getrandom", &[318], &[355]), ("getcpu", &[309], &[318]),
    ("sched_get", &[140, 143, 145, 146, 147, 204], &[96, 155, 157, 159, 160, 242]),
    ("sched_yield", &[24], &[158]), ("futex", &[202], &[240, 422]),
    ("thread set-up", &[158, 218, 273, 334], &[243, 244, 258, 311, 384, 386]),
    ("execve", &[59, 322], &[11, 358]), ("exit", &[60, 231], &[1, 252]),
    ("wait", &[61, 247], &[7, 114, 284]),
];

/// Allowed where a mount namespace or Landlock confines them to the scratch folder.
#[rustfmt::skip]
const WRITING: &[Call] = &[
    ("creat", &[85], &[8]), ("rename", &[82, 264, 316], &[38, 302, 353]),
    ("mkdir", &[83, 258], &[39, 296]), ("unlink", &[84, 87, 263], &[10, 40, 301]),
    ("link", &[86, 265], &[9, 303]), ("symlink", &[88, 266], &[83, 304]),
];

const OPEN: Call = ("open", &[2], &[5]);
const OPENAT: Call = ("openat", &[257], &[295]);
const IOCTL: Call = ("ioctl", &[16], &[54]);
const FCNTL: Call = ("fcntl", &[72], &[55, 221]);
const PRCTL: Call = ("prctl", &[157], &[172]);
const PRLIMIT: Call = ("prlimit", &[302], &[340]);
const CLONE: Call = ("clone", &[56], &[120]);
const FORK: Call = ("fork", &[57, 58], &[2, 190]);
const KILL: Call = ("kill", &[62], &[37]);
const KILL_THREAD: Call = ("tgkill", &[200, 234], &[238, 270]);

/// The calls that the supervisor decides on.
#[derive(Clone, Copy)]
pub enum Supervised {
    Fork,
    Kill,
    KillThread,
}

const SUPERVISED: [(Call, Supervised); 4] = [
    (CLONE, Supervised::Fork),
    (FORK, Supervised::Fork),
    (KILL, Supervised::Kill),
    (KILL_THREAD, Supervised::KillThread),
];

fn numbers(call: &Call, architecture: u32) -> &'static [u32] {
    if architecture == X86_64 {
        call.1
    } else {
        call.2
    }
}

pub fn supervised(architecture: u32, number: i32) -> Option<Supervised> {
    let found = SUPERVISED
        .iter()
        .find(|(call, _)| numbers(call, architecture).contains(&(number as u32)));
    found.map(|(_, kind)| *kind)
}

fn instruction(code: u32, k: u32, jt: usize, jf: usize) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: jt as u8,
        jf: jf as u8,
        k,
    }
}

fn load(offset: u32) -> sock_filter {
    instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0)
}

/// Loads the low half of an argument, which is all that the kernel reads of those checked here.
fn argument(index: u32) -> sock_filter {
    load(16 + 8 * index)
}

fn verdict(action: u32) -> sock_filter {
    instruction(libc::BPF_RET | libc::BPF_K, action, 0, 0)
}

fn allow() -> sock_filter {
    verdict(libc::SECCOMP_RET_ALLOW)
}

fn fail(error: i32) -> sock_filter {
    verdict(libc::SECCOMP_RET_ERRNO | error as u32)
}

fn if_equal(value: u32, then_skip: usize, else_skip: usize) -> sock_filter {
    instruction(
        libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K,
        value,
        then_skip,
        else_skip,
    )
}

fn if_any(bits: i32, then_skip: usize, else_skip: usize) -> sock_filter {
    instruction(
        libc::BPF_JMP | libc::BPF_JSET | libc::BPF_K,
        bits as u32,
        then_skip,
        else_skip,
    )
}

/// Runs `body`, which ends in a verdict, if the loaded word is one of `values`.
fn when(values: &[u32], body: &[sock_filter]) -> Vec<sock_filter> {
    let mut code = Vec::new();
    // A jump spans at most 255 instructions.
    for values in values.chunks(200) {
        code.extend(
            values
                .iter()
                .enumerate()
                .map(|(nth, &value)| match values.len() - nth - 1 {
                    0 => if_equal(value, 0, body.len()),
                    left => if_equal(value, left, 0),
                }),
        );
        code.extend(body);
    }
    code
}

fn only(index: u32, values: &[i32]) -> Vec<sock_filter> {
    let values: Vec<u32> = values.iter().map(|&value| value as u32).collect();
    [
        vec![argument(index)],
        when(&values, &[allow()]),
        vec![fail(libc::EPERM)],
    ]
    .concat()
}

fn program(rules: &[(&[Call], Vec<sock_filter>)], otherwise: sock_filter) -> Vec<sock_filter> {
    let mut code = vec![load(4)];
    for architecture in [X86_64, I386] {
        let mut body = vec![load(0)];
        for (calls, action) in rules {
            let all: Vec<u32> = calls
                .iter()
                .flat_map(|call| numbers(call, architecture))
                .copied()
                .collect();
            body.extend(when(&all, action));
        }
        body.push(otherwise);
        code.extend([
            if_equal(architecture, 1, 0),
            instruction(libc::BPF_JMP | libc::BPF_JA, body.len() as u32, 0, 0),
        ]);
        code.extend(body);
    }
    code.push(verdict(libc::SECCOMP_RET_KILL_PROCESS));
    code
}

/// The filter that every sandboxed process runs under.
pub fn allowlist(may_write: bool) -> Vec<sock_filter> {
    const NEW_NAMESPACES: i32 = 0x7e02_0000;
    const WRITE_ACCESS: i32 = libc::O_WRONLY | libc::O_RDWR;
    // Early Landlock lets a file that is opened for reading be truncated.
    let open = |flags| match may_write {
        true => vec![
            argument(flags),
            if_any(WRITE_ACCESS, 2, 0),
            if_any(libc::O_TRUNC, 0, 1),
            fail(libc::EACCES),
            allow(),
        ],
        false => vec![
            argument(flags),
            if_any(WRITE_ACCESS | libc::O_CREAT | libc::O_TRUNC, 0, 1),
            fail(libc::EROFS),
            allow(),
        ],
    };
    // F_SETOWN would send signals, and locks or leases would hold up other processes.
    let fcntl = [
        libc::F_DUPFD,
        libc::F_DUPFD_CLOEXEC,
        libc::F_GETFD,
        libc::F_SETFD,
        libc::F_GETFL,
        libc::F_SETFL,
    ];
    let prctl = [
        vec![argument(0), if_equal(libc::PR_SET_DUMPABLE as u32, 0, 4)],
        only(1, &[0]),
        only(0, &[libc::PR_GET_TID_ADDRESS]),
    ];
    let rules: [(&[Call], _); 10] = [
        (
            &[CLONE],
            vec![
                argument(0),
                if_any(NEW_NAMESPACES, 0, 1),
                fail(libc::EPERM),
                allow(),
            ],
        ),
        (ALLOWED, vec![allow()]),
        (&[FORK, KILL, KILL_THREAD], vec![allow()]),
        (
            WRITING,
            vec![if may_write {
                allow()
            } else {
                fail(libc::EROFS)
            }],
        ),
        (&[OPEN], open(1)),
        (&[OPENAT], open(2)),
        (&[IOCTL], vec![fail(libc::ENOTTY)]),
        (&[FCNTL], only(1, &fcntl)),
        (&[PRCTL], prctl.concat()),
        (&[PRLIMIT], only(0, &[0])),
    ];
    program(&rules, fail(libc::ENOSYS))
}

/// The filter that hands forks and signals to the supervisor.
pub fn supervision() -> Vec<sock_filter> {
    program(
        &[(
            &SUPERVISED.map(|(call, _)| call),
            vec![verdict(libc::SECCOMP_RET_USER_NOTIF)],
        )],
        allow(),
    )
}
