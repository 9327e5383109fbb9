//! Assembles seccomp programs.

use libc::sock_filter;

use super::calls::{Architecture, Calls};

/// Instructions that end in a verdict on a call.
pub type Action = Vec<sock_filter>;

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

pub fn allow() -> Action {
    vec![verdict(libc::SECCOMP_RET_ALLOW)]
}

/// Holds the call until the supervisor answers it. Without a supervisor it fails with `ENOSYS`.
pub fn ask() -> Action {
    vec![verdict(libc::SECCOMP_RET_USER_NOTIF)]
}

/// Lets the call succeed without any effect.
pub fn ignore() -> Action {
    fail(0)
}

pub fn fail(error: i32) -> Action {
    vec![verdict(libc::SECCOMP_RET_ERRNO | error as u32)]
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

/// Chooses by whether an argument is one of `values`.
pub fn if_among(index: u32, values: &[i32], then: Action, otherwise: Action) -> Action {
    let values: Vec<u32> = values.iter().map(|&value| value as u32).collect();
    [vec![argument(index)], when(&values, &then), otherwise].concat()
}

/// Chooses by whether an argument has any of `bits`.
pub fn if_set(index: u32, bits: i32, then: Action, otherwise: Action) -> Action {
    let test = vec![argument(index), if_any(bits, 0, then.len())];
    [test, then, otherwise].concat()
}

/// The first rule that names a call decides on it.
pub fn program(rules: &[(Calls, Action)], otherwise: Action) -> Vec<sock_filter> {
    const NUMBER: u32 = 0;
    const ARCHITECTURE: u32 = 4;

    let mut code = vec![load(ARCHITECTURE)];
    for architecture in Architecture::BOTH {
        let mut body = vec![load(NUMBER)];
        for (calls, action) in rules {
            let names = calls.split_whitespace();
            let numbers: Vec<u32> = names.filter_map(|name| architecture.number(name)).collect();
            body.extend(when(&numbers, action));
        }
        body.extend(&otherwise);

        code.extend([
            if_equal(architecture as u32, 1, 0),
            instruction(libc::BPF_JMP | libc::BPF_JA, body.len() as u32, 0, 0),
        ]);
        code.extend(body);
    }
    code.push(verdict(libc::SECCOMP_RET_KILL_PROCESS));
    code
}
