//! A test that is held under `ptrace` for a moment, and then goes on as if nothing had happened.
#![allow(unsafe_code)]

use std::io;
use std::time::Duration;

use libc::{c_long, c_uint, user_regs_struct};
use rustix::process::Pid;

use crate::calls::Architecture;
use crate::memory::Memory;

const BREAKPOINT: u8 = 0xcc;
/// The instructions `syscall`, `int 0x80` and `sysenter`.
const SYSTEM_CALLS: [[u8; 2]; 3] = [[0x0f, 0x05], [0xcd, 0x80], [0x0f, 0x34]];

/// Why a tracee has stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum TraceeStop {
    Interrupted,
    SystemCall,
    /// It is about to get this signal.
    Signal(i32),
}

/// A process of one thread that is stopped. Dropping this lets it go, which must happen on the
/// thread that stopped it.
pub struct Tracee {
    process: Pid,
    /// The signal that the process is to get when it goes on, or zero.
    signal: i32,
    /// The words of its code that have been overwritten, with their addresses.
    patches: Vec<(u64, c_long)>,
    breakpoints: Vec<u64>,
}

fn did(what: &str) -> io::Error {
    io::Error::other(format!("the test {what}"))
}

impl Tracee {
    /// Stops a process. It is an error if that finds it within a system call.
    pub fn stop(process: Pid) -> io::Result<Tracee> {
        let mut tracee = Tracee {
            process,
            signal: 0,
            patches: Vec::new(),
            breakpoints: Vec::new(),
        };

        tracee.request(libc::PTRACE_SEIZE, 0, libc::PTRACE_O_TRACESYSGOOD as usize)?;
        tracee.interrupt()?;

        let is_in_system_call = tracee.registers()?.orig_rax as i64 >= 0;
        if is_in_system_call {
            return Err(did("is in a system call"));
        }
        Ok(tracee)
    }

    /// Makes a request whose arguments are numbers.
    fn request(&self, request: c_uint, address: u64, data: usize) -> io::Result<c_long> {
        let process = self.process.as_raw_nonzero().get();
        // SAFETY: the kernel takes neither argument of such a request as a pointer of ours. Only
        // `request_with` passes one, and it says why that is safe.
        match unsafe { libc::ptrace(request, process, address, data) } {
            -1 => Err(io::Error::last_os_error()),
            result => Ok(result),
        }
    }

    /// Makes a request that reads or writes `data`.
    ///
    /// # Safety
    /// `T` must be the type that the request takes, and `address` what it takes there.
    unsafe fn request_with<T>(
        &self,
        request: c_uint,
        address: u64,
        data: &mut T,
    ) -> io::Result<c_long> {
        self.request(request, address, &raw mut *data as usize)
    }

    pub fn registers(&self) -> io::Result<user_regs_struct> {
        // SAFETY: the structure is plain integers, and it is what this request fills.
        unsafe {
            let mut registers: user_regs_struct = std::mem::zeroed();
            self.request_with(libc::PTRACE_GETREGS, 0, &mut registers)?;
            Ok(registers)
        }
    }

    fn set_registers(&self, mut registers: user_regs_struct) -> io::Result<()> {
        // SAFETY: this request reads one such structure.
        unsafe { self.request_with(libc::PTRACE_SETREGS, 0, &mut registers) }.map(drop)
    }

    /// The bytes of every register: general, floating-point and vector.
    pub fn all_registers(&self) -> io::Result<Vec<u8>> {
        const NT_X86_XSTATE: u64 = 0x202;
        /// The processor sets this flag when it resumes an instruction.
        const RESUME_FLAG: u64 = 1 << 16;

        let mut bytes = vec![0; 1 << 14];
        let mut room = libc::iovec {
            iov_base: bytes.as_mut_ptr().cast(),
            iov_len: bytes.len(),
        };
        // SAFETY: this request fills the buffer of one `iovec`, and lowers its length.
        unsafe { self.request_with(libc::PTRACE_GETREGSET, NT_X86_XSTATE, &mut room) }?;
        bytes.truncate(room.iov_len);

        let mut general = self.registers()?;
        general.eflags &= !RESUME_FLAG;
        // SAFETY: the structure is 27 words without padding.
        let words: [u64; 27] = unsafe { std::mem::transmute(general) };
        bytes.extend(bytemuck::cast_slice(&words));
        Ok(bytes)
    }

    fn has_pending_signal(&self) -> io::Result<bool> {
        let mut wanted = libc::ptrace_peeksiginfo_args {
            off: 0,
            flags: 0,
            nr: 1,
        };
        let mut signal = [0u64; 16];

        // SAFETY: this request reads those arguments, and writes one signal's 128 bytes.
        let count = unsafe {
            self.request_with(
                libc::PTRACE_PEEKSIGINFO,
                &raw mut wanted as u64,
                &mut signal,
            )
        };
        Ok(count? > 0)
    }

    fn wait(&mut self) -> io::Result<TraceeStop> {
        let mut status = 0;
        // SAFETY: the call writes one integer.
        while unsafe {
            libc::waitpid(
                self.process.as_raw_nonzero().get(),
                &mut status,
                libc::__WALL,
            )
        } == -1
        {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        if !libc::WIFSTOPPED(status) {
            return Err(did("has ended"));
        }

        let signal = libc::WSTOPSIG(status);
        if status >> 16 != libc::PTRACE_EVENT_STOP {
            let is_call = signal == libc::SIGTRAP | 0x80;
            return Ok(if is_call {
                TraceeStop::SystemCall
            } else {
                TraceeStop::Signal(signal)
            });
        }
        if signal != libc::SIGTRAP {
            return Err(did("has been stopped"));
        }
        Ok(TraceeStop::Interrupted)
    }

    /// Waits for the next stop. A trap of ours may have been overtaken by an interruption, and
    /// would kill the process if it were left pending.
    fn wait_and_take_trap(&mut self) -> io::Result<TraceeStop> {
        let stop = self.wait()?;
        let is_ours = !self.patches.is_empty();

        if stop == TraceeStop::Interrupted && is_ours && self.has_pending_signal()? {
            self.request(libc::PTRACE_SYSCALL, 0, 0)?;
            return self.wait_and_take_trap();
        }
        Ok(stop)
    }

    /// Stops the running process. It is an error if it has stopped for another reason first.
    fn interrupt(&mut self) -> io::Result<()> {
        self.request(libc::PTRACE_INTERRUPT, 0, 0)?;

        match self.wait_and_take_trap()? {
            TraceeStop::Interrupted => Ok(()),
            TraceeStop::SystemCall => Err(did("makes a system call")),
            TraceeStop::Signal(signal) => {
                let mut registers = self.registers()?;
                registers.rip = registers.rip.wrapping_sub(1);

                if signal == libc::SIGTRAP && self.breakpoints.contains(&registers.rip) {
                    self.set_registers(registers)?;
                    return Err(did("has reached a breakpoint"));
                }
                self.signal = signal;
                Err(did("gets a signal"))
            }
        }
    }

    fn execute_one_instruction(&mut self) -> io::Result<()> {
        self.request(libc::PTRACE_SINGLESTEP, 0, 0)?;

        match self.wait_and_take_trap()? {
            TraceeStop::Signal(libc::SIGTRAP) => Ok(()),
            TraceeStop::Signal(signal) => {
                self.signal = signal;
                Err(did("gets a signal"))
            }
            _ => Err(did("has been interrupted")),
        }
    }

    /// Lets the process run for some microseconds, and for at least one instruction. It is an error if it
    /// comes to a system call, a signal or a breakpoint.
    pub fn advance(&mut self) -> io::Result<()> {
        const INTERVAL: Duration = Duration::from_micros(20);
        const MOST_WAITS: u32 = 100;

        let mut next = [0; 2];
        Memory::of(self.process).read(self.registers()?.rip, &mut next)?;
        if next[0] == BREAKPOINT || SYSTEM_CALLS.contains(&next) {
            return Err(did("is at a system call or a breakpoint"));
        }
        self.execute_one_instruction()?;

        // On a busy machine the process may not get a core at once.
        let cpu_before = self.cpu_time();
        self.request(libc::PTRACE_SYSCALL, 0, 0)?;
        for _ in 0..MOST_WAITS {
            std::thread::sleep(INTERVAL);
            if self.cpu_time() != cpu_before {
                break;
            }
        }
        self.interrupt()
    }

    fn cpu_time(&self) -> (i64, i64) {
        let mut clock = 0;
        let mut time = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };

        // SAFETY: each call writes the one value that it is given, and leaves it if it fails.
        unsafe {
            libc::clock_getcpuclockid(self.process.as_raw_nonzero().get(), &mut clock);
            libc::clock_gettime(clock, &mut time);
        }
        (time.tv_sec, time.tv_nsec)
    }

    /// Overwrites the first bytes of the code at an address, until the process is let go.
    fn patch(&mut self, address: u64, code: &[u8]) -> io::Result<()> {
        let mut word = [0; size_of::<c_long>()];
        Memory::of(self.process).read(address, &mut word)?;
        let original = c_long::from_ne_bytes(word);

        word[..code.len()].copy_from_slice(code);
        self.request(libc::PTRACE_POKETEXT, address, usize::from_ne_bytes(word))?;
        self.patches.push((address, original));
        Ok(())
    }

    /// Has [`Tracee::advance`] fail before the instruction at an address.
    pub fn set_breakpoint(&mut self, address: u64) -> io::Result<()> {
        self.breakpoints.push(address);
        self.patch(address, &[BREAKPOINT])
    }

    /// Makes the process call the kernel, with code that is put at `place`, and returns the result.
    /// The call must neither block nor be held by the filter.
    pub fn call(&mut self, place: u64, name: &str, arguments: [u64; 2]) -> io::Result<i64> {
        const CODE_SEGMENT_OF_I386: u64 = 0x23;
        let before = self.registers()?;
        let mut registers = user_regs_struct {
            rip: place,
            ..before
        };

        let (architecture, instruction) = if before.cs == CODE_SEGMENT_OF_I386 {
            [registers.rbx, registers.rcx] = arguments;
            (Architecture::I386, SYSTEM_CALLS[1])
        } else {
            [registers.rdi, registers.rsi] = arguments;
            (Architecture::X86_64, SYSTEM_CALLS[0])
        };
        registers.rax = architecture
            .number(name)
            .ok_or(io::ErrorKind::Unsupported)?
            .into();

        self.patch(place, &instruction)?;
        self.set_registers(registers)?;
        let after = self
            .execute_one_instruction()
            .and_then(|()| self.registers());

        self.set_registers(before)?;
        Ok(after?.rax as i64)
    }
}

impl Drop for Tracee {
    fn drop(&mut self) {
        for &(address, word) in self.patches.iter().rev() {
            let _ = self.request(libc::PTRACE_POKETEXT, address, word as usize);
        }

        // A process that has been killed meanwhile cannot be let go. Its parent hears of its end
        // only once its tracer has.
        let is_killed = self
            .request(libc::PTRACE_DETACH, 0, self.signal as usize)
            .is_err();
        if is_killed {
            let _ = self.wait();
        }
    }
}
