//! The forked child, which confines itself step by step and then executes the program.
//!
//! It makes system calls only, because at the fork other threads may have held any lock.
#![allow(unsafe_code)]

use std::convert::Infallible;
use std::ffi::c_char;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};

use model::isolation::Isolation;
use model::protocol::{FD_CHANNEL, FD_REPLAY};
use rustix::process::Resource;

use crate::filter::Supervision;
use crate::handshake::{self, AddressChoice};
use crate::limits::{MAX_DESCRIPTORS, MAX_PROCESSES, SCRATCH_BYTES, set_limit};
use crate::plan::{Launch, LaunchPlan};
use crate::syscall::{Failure, call, install_filter};

/// The number of descriptors that the program starts with.
const INHERITED: RawFd = FD_REPLAY as RawFd + 1;

pub struct Child<'a> {
    pub launch: &'a Launch<'a>,
    pub plan: &'a LaunchPlan,
    /// The plan's environment, as the list of pointers that `execveat` takes.
    pub environment: &'a [*const c_char],
    pub channel: BorrowedFd<'a>,
    /// The descriptor of `/dev/null`, from which the standard streams are copied.
    pub null: BorrowedFd<'a>,
}

impl Child<'_> {
    /// Becomes the program, or tells the validator which step failed and ends.
    pub fn run(mut self) -> ! {
        let Err(failure) = self.confine_and_execute();
        handshake::send_failure(self.channel, failure);
        // SAFETY: this ends the child without running anything of the parent's.
        unsafe { libc::_exit(127) }
    }

    fn confine_and_execute(&mut self) -> Result<Infallible, Failure> {
        // The parent's group guard names the group that this makes.
        call!("setsid", SYS_setsid)?;
        die_with_parent()?;
        // The parent sets that guard and writes the user map meanwhile.
        handshake::wait_for_go_ahead(self.channel)?;

        call!("umask", SYS_umask, 0o022)?;
        if let Some(root) = &self.plan.root {
            root.enter()?;
            self.reopen_null()?;
            // The fork server counts as a process too.
            set_limit(Resource::Nproc, MAX_PROCESSES + 1);
        }
        self.enter_scratch_folder()?;

        let addresses = self.fix_addresses();
        reset_signals();
        drop_privileges()?;
        if let Some(rules) = &self.plan.landlock {
            call!("landlock", SYS_landlock_restrict_self, rules.as_raw_fd(), 0)?;
        }

        let executable = self.arrange_descriptors()?;
        match (self.plan.filter, self.plan.supervision) {
            (Some(filter), Supervision::Supervised) => self.install_with_listener(filter)?,
            (Some(filter), Supervision::FilterAlone) => _ = install_filter(filter, 0)?,
            (None, _) => {}
        }
        self.set_limits();

        handshake::send_ready(self.channel, addresses);
        Err(self.execute(executable))
    }

    /// Replaces the host's `/dev/null` with the private root's. Through the host's own mount, a
    /// test could change the mode or the date of the device.
    fn reopen_null(&self) -> Result<(), Failure> {
        let flags = libc::O_RDWR | libc::O_CLOEXEC;
        let private = call!("open", SYS_open, c"/dev/null".as_ptr(), flags)?;
        call!(
            "dup3",
            SYS_dup3,
            private,
            self.null.as_raw_fd(),
            libc::O_CLOEXEC
        )
        .map(drop)
    }

    /// Enters the scratch folder and dates it to the epoch. The fork server takes any other date as
    /// a sign that a test has written there.
    fn enter_scratch_folder(&self) -> Result<(), Failure> {
        call!("chdir", SYS_chdir, self.plan.working_folder.as_ptr())?;

        let epoch = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        let times = [epoch; 2];
        call!(
            "date the scratch folder",
            SYS_utimensat,
            libc::AT_FDCWD,
            c".".as_ptr(),
            times.as_ptr()
        )?;
        Ok(())
    }

    /// Turns address randomisation off, if that is asked for and the machine allows it.
    fn fix_addresses(&self) -> AddressChoice {
        let turn_off = || call!("personality", SYS_personality, libc::ADDR_NO_RANDOMIZE);
        // Executing a program as root counts as gaining privileges, which turns randomisation on again.
        let is_ordinary = || {
            let no_root = libc::SECBIT_NOROOT;
            !rustix::process::geteuid().is_root()
                || call!("prctl", SYS_prctl, libc::PR_SET_SECUREBITS, no_root).is_ok()
        };

        if self.launch.fixed_addresses && is_ordinary() && turn_off().is_ok() {
            AddressChoice::Fixed
        } else {
            AddressChoice::Random
        }
    }

    /// Gives the program's descriptors their numbers, and has all others close on exec. Returns the
    /// descriptor of the executable.
    fn arrange_descriptors(&mut self) -> Result<RawFd, Failure> {
        let output = self.launch.output.unwrap_or(self.null);
        let [control, state, inputs, replay] = self.launch.regions;
        let mut inherited: [BorrowedFd; INHERITED as usize] = [
            self.null,
            output,
            output,
            self.channel,
            control,
            state,
            inputs,
            replay,
        ];

        // Any of them may have the number that another is to get, so all are moved aside first.
        for descriptor in &mut inherited {
            *descriptor = copy_aside(*descriptor)?;
        }
        let executable = copy_aside(self.launch.executable)?;
        self.channel = inherited[FD_CHANNEL];

        for (number, descriptor) in inherited.iter().enumerate() {
            call!("dup2", SYS_dup2, descriptor.as_raw_fd(), number)?;
        }
        close_others_on_exec();
        Ok(executable.as_raw_fd())
    }

    /// Installs the filter, and sends the parent the descriptor on which it hears of held calls.
    fn install_with_listener(&self, filter: &[libc::sock_filter]) -> Result<(), Failure> {
        let listen = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        // From Linux 5.19, a signal need not interrupt a call that the supervisor is making.
        let uninterrupted = libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        let installed = match install_filter(filter, listen | uninterrupted) {
            Err(failure) if failure.errno == libc::EINVAL => install_filter(filter, listen),
            other => other,
        };

        match installed {
            Ok(listener) => {
                // SAFETY: the kernel has just opened the descriptor, and it stays open until exec.
                let listener = unsafe { BorrowedFd::borrow_raw(listener as RawFd) };
                handshake::send_listener(self.channel, listener);
                Ok(())
            }
            Err(failure) => {
                // It is taken, unknown or forbidden.
                let causes = [
                    libc::EBUSY,
                    libc::EINVAL,
                    libc::EPERM,
                    libc::ENOSYS,
                    libc::EOPNOTSUPP,
                ];
                if causes.contains(&failure.errno) {
                    handshake::send_no_listener(self.channel);
                }
                Err(failure)
            }
        }
    }

    fn set_limits(&self) {
        // Under Landlock a test stays dumpable. At one byte, the kernel neither writes a core file
        // nor starts the machine's handler for it.
        let core_bytes = u64::from(self.launch.isolation == Isolation::Landlock);

        set_limit(Resource::Stack, self.launch.stack_bytes);
        set_limit(Resource::Core, core_bytes);
        set_limit(Resource::Fsize, SCRATCH_BYTES);
        set_limit(Resource::Nofile, MAX_DESCRIPTORS);

        // The caller's other limits are lifted as far as they can be.
        use Resource::{As, Cpu, Data, Nproc, Rttime, Sigpending};
        for resource in [As, Data, Cpu, Nproc, Rttime, Sigpending] {
            set_limit(resource, u64::MAX);
        }
    }

    /// Executes the program, and returns only if that fails.
    fn execute(&self, executable: RawFd) -> Failure {
        let arguments = [c"./program".as_ptr(), std::ptr::null()];
        let _ = call!(
            "execute",
            SYS_execveat,
            executable,
            c"".as_ptr(),
            arguments.as_ptr(),
            self.environment.as_ptr(),
            libc::AT_EMPTY_PATH
        );
        Failure::last("execute")
    }
}

fn die_with_parent() -> Result<(), Failure> {
    call!("prctl", SYS_prctl, libc::PR_SET_PDEATHSIG, libc::SIGKILL).map(drop)
}

/// Restores the default of every signal, because ignored and blocked ones would outlast exec.
fn reset_signals() {
    const SIGNAL_SET_BYTES: usize = 8;
    // The kernel reads these zeros as the default action, and as the empty set.
    let zeros = [0u64; 4];
    let zeros = zeros.as_ptr();

    for signal in 1..=64 {
        let _ = call!(
            "sigaction",
            SYS_rt_sigaction,
            signal,
            zeros,
            0,
            SIGNAL_SET_BYTES
        );
    }
    let how = libc::SIG_SETMASK;
    let _ = call!(
        "sigprocmask",
        SYS_rt_sigprocmask,
        how,
        zeros,
        0,
        SIGNAL_SET_BYTES
    );
}

fn drop_privileges() -> Result<(), Failure> {
    const CAPABILITIES_V3: u32 = 0x2008_0522;
    let header = [CAPABILITIES_V3, 0];
    let none = [0u32; 6];
    call!(
        "drop capabilities",
        SYS_capset,
        header.as_ptr(),
        none.as_ptr()
    )?;

    call!("prctl", SYS_prctl, libc::PR_SET_NO_NEW_PRIVS, 1)?;
    call!("prctl", SYS_prctl, libc::PR_SET_CHILD_SUBREAPER, 1)?;
    // A change of user has cleared the first request, and the group guard cannot kill the init
    // process of a namespace.
    die_with_parent()
}

/// Copies a descriptor to a number above those that the program inherits.
fn copy_aside(descriptor: BorrowedFd) -> Result<BorrowedFd, Failure> {
    let original = descriptor.as_raw_fd();
    let copy = call!(
        "fcntl",
        SYS_fcntl,
        original,
        libc::F_DUPFD_CLOEXEC,
        INHERITED
    )?;
    // SAFETY: the kernel has just opened the copy, and it stays open until exec.
    Ok(unsafe { BorrowedFd::borrow_raw(copy as RawFd) })
}

/// Marks every other descriptor, as the validator may have inherited some that outlast exec.
fn close_others_on_exec() {
    let flag = libc::CLOSE_RANGE_CLOEXEC;
    if call!("close_range", SYS_close_range, INHERITED, u32::MAX, flag).is_ok() {
        return;
    }

    // Kernels before 5.11 must be told of each descriptor.
    let limit = rustix::process::getrlimit(Resource::Nofile).current;
    let end = limit.unwrap_or(u64::MAX).min(1 << 16);
    for descriptor in INHERITED..end as RawFd {
        let _ = call!(
            "fcntl",
            SYS_fcntl,
            descriptor,
            libc::F_SETFD,
            libc::FD_CLOEXEC
        );
    }
}
