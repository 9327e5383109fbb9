//! Forks, confines the child step by step, and executes the program in it.
//!
//! Between fork and exec the child makes system calls only: other threads may hold any lock.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::fs::{self, File};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use libc::c_long;
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage,
};
use rustix::process::{Pid, Resource, Rlimit};

use super::plan::{Entry, Plan};
use super::{
    Isolation, Launch, MAX_PROCESSES, Refusal, SCRATCH_BYTES, Sandbox, Scratch, Supervisor,
    Tripwire,
};
use crate::protocol::{FD_CHANNEL, FD_INPUTS};

/// The user that a test is within its namespace. Not being root there, it has no capabilities.
const INNER_ID: u32 = 1000;
const NOBODY: u32 = 65534;
const MAX_DESCRIPTORS: u64 = 256;

/// The child's messages. The last before exec says whether addresses are fixed.
const LISTENER: u8 = b'l';
const FIXED: u8 = b'f';
const RANDOM: u8 = b'r';
const FAILED: u8 = b'!';

/// The step that failed, and its error number.
type Failure = (&'static str, i32);

/// Makes a system call whose arguments are integers or pointers to live data.
macro_rules! call {
    ($step:literal, $number:ident $(, $argument:expr)*) => {{
        let arguments = [$($argument as c_long,)* 0, 0, 0, 0, 0];
        // SAFETY: each use passes what its system call takes, and what it points to outlives the call.
        match unsafe { libc::syscall(libc::$number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]) } {
            -1 => Err::<c_long, Failure>(($step, io::Error::last_os_error().raw_os_error().unwrap_or(0))),
            result => Ok(result),
        }
    }};
}

fn limit(resource: Resource, value: u64) {
    let value = Some(
        rustix::process::getrlimit(resource)
            .maximum
            .map_or(value, |hard| hard.min(value)),
    );
    let _ = rustix::process::setrlimit(
        resource,
        Rlimit {
            current: value,
            maximum: value,
        },
    );
}

/// Puts a compiler in a process group of its own, with limits that its subprocesses inherit.
pub fn limit_tool(command: &mut Command, memory_bytes: u64, file_bytes: u64) {
    let limits = move || {
        limit(Resource::As, memory_bytes);
        limit(Resource::Fsize, file_bytes);
        limit(Resource::Core, 0);
        // Covers the moment until the tripwire is set.
        Ok(rustix::process::set_parent_process_death_signal(Some(
            rustix::process::Signal::KILL,
        ))?)
    };
    // SAFETY: the closure makes system calls only.
    unsafe { command.process_group(0).pre_exec(limits) };
}

pub fn start(request: &Launch) -> Result<Sandbox, Refusal> {
    let broken = |error: io::Error| Refusal {
        cause: error.to_string(),
        level_unavailable: false,
    };
    let unavailable = |cause: String| Refusal {
        cause,
        level_unavailable: true,
    };
    let namespaces = request.isolation == Isolation::Namespaces;
    let scratch = (!namespaces)
        .then(Scratch::new)
        .transpose()
        .map_err(broken)?;
    let plan = Plan::new(
        request,
        scratch.as_ref().map_or(Path::new("/tmp"), Scratch::path),
    )
    .map_err(unavailable)?;
    let environment: Vec<*const c_char> = plan
        .environment
        .iter()
        .map(|entry| entry.as_ptr())
        .chain([std::ptr::null()])
        .collect();
    let null = File::options()
        .read(true)
        .write(true)
        .open("/dev/null")
        .map_err(broken)?;
    let (channel, inner) = net::socketpair(
        net::AddressFamily::UNIX,
        net::SocketType::SEQPACKET,
        net::SocketFlags::CLOEXEC,
        None,
    )
    .map_err(|error| broken(error.into()))?;

    let new = libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWNET;
    let child = call!(
        "clone",
        SYS_clone,
        libc::SIGCHLD | if namespaces { new } else { 0 }
    )
    .map_err(|(_, error)| {
        let cause = format!("clone: {}", io::Error::from_raw_os_error(error));
        Refusal {
            cause,
            level_unavailable: namespaces && ![libc::EAGAIN, libc::ENOMEM].contains(&error),
        }
    })?;
    let Some(leader) = Pid::from_raw(child as i32) else {
        let output = request.output.unwrap_or(null.as_fd());
        let [control, state, inputs] = request.regions;
        let descriptors = [
            null.as_fd(),
            output,
            output,
            inner.as_fd(),
            control,
            state,
            inputs,
            request.executable,
        ];
        let mut child = Child {
            request,
            plan: &plan,
            channel: inner.as_raw_fd(),
        };
        let _ = call!("close", SYS_close, channel.as_raw_fd());
        let Err((step, error)) = child.run(descriptors.map(|fd| fd.as_raw_fd()), &environment);
        child.say(&[&[FAILED, error as u8], step.as_bytes()], None);
        // SAFETY: ends the child without running anything of the parent's.
        unsafe { libc::_exit(127) }
    };
    drop(inner);

    // On failure the child has not been told to go on, and ends when its channel closes.
    let tripwire = Tripwire::new(leader).map_err(broken)?;
    let mut sandbox = Sandbox {
        leader,
        isolation: request.isolation,
        channel,
        supervisor: None,
        scratch,
        _tripwire: tripwire,
        fixed_addresses: false,
    };
    if namespaces {
        map_user(leader).map_err(|error| unavailable(format!("map the user: {error}")))?;
    }
    net::send(&sandbox.channel, b"g", net::SendFlags::NOSIGNAL)
        .map_err(|error| broken(error.into()))?;
    loop {
        let (message, descriptor) = receive(sandbox.channel.as_fd()).map_err(broken)?;
        match &message[..] {
            [LISTENER] => sandbox.supervisor = descriptor.map(Supervisor::new),
            [last @ (FIXED | RANDOM)] => {
                sandbox.fixed_addresses = *last == FIXED;
                return Ok(sandbox);
            }
            other => return Err(unavailable(Sandbox::failure(other))),
        }
    }
}

impl Sandbox {
    /// Explains a message that is not the one expected of a starting process.
    pub fn failure(message: &[u8]) -> String {
        match message {
            [FAILED, error, step @ ..] => format!(
                "{}: {}",
                String::from_utf8_lossy(step),
                io::Error::from_raw_os_error(i32::from(*error))
            ),
            _ => "the process ended while it was starting".to_owned(),
        }
    }
}

fn receive(channel: BorrowedFd) -> io::Result<(Vec<u8>, Option<OwnedFd>)> {
    let mut bytes = [0; 128];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut extra = RecvAncillaryBuffer::new(&mut space);
    let flags = net::RecvFlags::CMSG_CLOEXEC;
    let received = rustix::io::retry_on_intr(|| {
        net::recvmsg(
            channel,
            &mut [IoSliceMut::new(&mut bytes)],
            &mut extra,
            flags,
        )
    })?;
    let descriptor = extra.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Ok((bytes[..received.bytes].to_vec(), descriptor))
}

/// The kernel's limit on processes does not bind root, so root's tests run as nobody.
fn map_user(child: Pid) -> io::Result<()> {
    let write = |file: &str, text: String| {
        fs::write(format!("/proc/{}/{file}", child.as_raw_nonzero()), text)
    };
    let map = |file: &str, id: u32| write(file, format!("{INNER_ID} {id} 1\n"));
    let (user, group) = (rustix::process::geteuid(), rustix::process::getegid());
    if !(user.is_root() && map("gid_map", NOBODY).is_ok()) {
        write("setgroups", "deny".to_owned())?;
        map("gid_map", group.as_raw())?;
    }
    if !(user.is_root() && map("uid_map", NOBODY).is_ok()) {
        map("uid_map", user.as_raw())?;
    }
    Ok(())
}

struct Child<'a> {
    request: &'a Launch<'a>,
    plan: &'a Plan,
    channel: RawFd,
}

fn mount(
    source: &CStr,
    target: &CStr,
    kind: &CStr,
    flags: libc::c_ulong,
    options: &CStr,
) -> Result<c_long, Failure> {
    call!(
        "mount",
        SYS_mount,
        source.as_ptr(),
        target.as_ptr(),
        kind.as_ptr(),
        flags,
        options.as_ptr()
    )
}

fn install(filter: &[libc::sock_filter], flags: libc::c_ulong) -> Result<c_long, Failure> {
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_ptr().cast_mut(),
    };
    // Older kernels would slow every filtered process down with mitigations meant for JIT sandboxes.
    let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    call!(
        "seccomp",
        SYS_seccomp,
        libc::SECCOMP_SET_MODE_FILTER,
        flags,
        &raw const program
    )
}

impl Child<'_> {
    fn say(&self, parts: &[&[u8]; 2], descriptor: Option<RawFd>) {
        let parts = parts.map(IoSlice::new);
        // SAFETY: both descriptors stay open until exec.
        let (channel, passed) = unsafe {
            (
                BorrowedFd::borrow_raw(self.channel),
                descriptor.map(|fd| BorrowedFd::borrow_raw(fd)),
            )
        };
        if passed.is_none() {
            // The allowlist has no `sendmsg`.
            let _ = rustix::io::writev(channel, &parts);
            return;
        }
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut extra = SendAncillaryBuffer::new(&mut space);
        extra.push(SendAncillaryMessage::ScmRights(passed.as_slice()));
        let _ = net::sendmsg(channel, &parts, &mut extra, net::SendFlags::NOSIGNAL);
    }

    /// `descriptors` become 0 to 6; the last is the executable.
    fn run(
        &mut self,
        descriptors: [RawFd; 8],
        environment: &[*const c_char],
    ) -> Result<std::convert::Infallible, Failure> {
        let (request, plan) = (self.request, self.plan);
        // The parent's tripwire names the group, and its user map must be written.
        call!("setsid", SYS_setsid)?;
        call!("prctl", SYS_prctl, libc::PR_SET_PDEATHSIG, libc::SIGKILL)?;
        let mut go = 0u8;
        if call!(
            "wait for the parent",
            SYS_read,
            self.channel,
            &raw mut go,
            1
        )? != 1
        {
            return Err(("wait for the parent", libc::EPIPE));
        }
        if request.isolation == Isolation::Namespaces {
            self.enter_private_root()?;
            limit(Resource::Nproc, MAX_PROCESSES);
        }
        call!("chdir", SYS_chdir, plan.working_folder.as_ptr())?;
        // The fork server takes any other date as a sign that a test has written here.
        let epoch = [libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        }; 2];
        call!(
            "date the scratch folder",
            SYS_utimensat,
            libc::AT_FDCWD,
            c".".as_ptr(),
            epoch.as_ptr()
        )?;

        let fixed = request.fixed_addresses
            && call!("personality", SYS_personality, libc::ADDR_NO_RANDOMIZE).is_ok();
        self.reset_signals();
        self.drop_privileges()?;
        if let Some(rules) = &plan.landlock {
            call!("landlock", SYS_landlock_restrict_self, rules.as_raw_fd(), 0)?;
        }
        if !plan.supervision.is_empty() {
            let listener = install(&plan.supervision, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER)?;
            self.say(&[&[LISTENER], &[]], Some(listener as RawFd));
        }
        let executable = self.arrange(descriptors)?;
        for (resource, value) in [
            (Resource::Stack, request.stack_bytes),
            (Resource::Core, 0),
            (Resource::Fsize, SCRATCH_BYTES),
            (Resource::Nofile, MAX_DESCRIPTORS),
        ] {
            limit(resource, value);
        }
        if !plan.allowlist.is_empty() {
            install(&plan.allowlist, 0)?;
        }
        self.say(&[&[if fixed { FIXED } else { RANDOM }], &[]], None);
        let arguments = [c"./program".as_ptr(), std::ptr::null()];
        call!(
            "execute",
            SYS_execveat,
            executable,
            c"".as_ptr(),
            arguments.as_ptr(),
            environment.as_ptr(),
            libc::AT_EMPTY_PATH
        )?;
        Err(("execute", 0))
    }

    /// Leaves only the given descriptors open across exec, and returns that of the executable.
    fn arrange(&mut self, mut descriptors: [RawFd; 8]) -> Result<RawFd, Failure> {
        const KEPT: RawFd = FD_INPUTS as RawFd + 1;
        for fd in &mut descriptors {
            *fd = call!("fcntl", SYS_fcntl, *fd, libc::F_DUPFD_CLOEXEC, KEPT)? as RawFd;
        }
        self.channel = descriptors[FD_CHANNEL];
        for (number, &fd) in descriptors[..KEPT as usize].iter().enumerate() {
            call!("dup2", SYS_dup2, fd, number)?;
        }
        // The validator may have inherited descriptors that do not close on exec.
        if call!(
            "close_range",
            SYS_close_range,
            KEPT,
            u32::MAX,
            libc::CLOSE_RANGE_CLOEXEC
        )
        .is_err()
        {
            let highest = rustix::process::getrlimit(Resource::Nofile)
                .current
                .unwrap_or(u64::MAX)
                .min(1 << 16);
            for fd in KEPT..highest as RawFd {
                let _ = call!("fcntl", SYS_fcntl, fd, libc::F_SETFD, libc::FD_CLOEXEC);
            }
        }
        Ok(descriptors[KEPT as usize])
    }

    /// Ignored and blocked signals would outlast exec.
    fn reset_signals(&self) {
        let default = [0u64; 4];
        for signal in 1..=64 {
            let _ = call!(
                "sigaction",
                SYS_rt_sigaction,
                signal,
                default.as_ptr(),
                0,
                8
            );
        }
        let _ = call!(
            "sigprocmask",
            SYS_rt_sigprocmask,
            libc::SIG_SETMASK,
            default.as_ptr(),
            0,
            8
        );
    }

    fn drop_privileges(&self) -> Result<(), Failure> {
        const CAPABILITIES_V3: u32 = 0x2008_0522;
        let (header, none) = ([CAPABILITIES_V3, 0], [0u32; 6]);
        call!(
            "drop capabilities",
            SYS_capset,
            header.as_ptr(),
            none.as_ptr()
        )?;
        call!("prctl", SYS_prctl, libc::PR_SET_NO_NEW_PRIVS, 1)?;
        call!("prctl", SYS_prctl, libc::PR_SET_CHILD_SUBREAPER, 1)?;
        // A change of user clears this, and the tripwire cannot kill the init process of a namespace.
        call!("prctl", SYS_prctl, libc::PR_SET_PDEATHSIG, libc::SIGKILL).map(drop)
    }

    fn enter_private_root(&self) -> Result<(), Failure> {
        // Only root has groups to shed, and only root may.
        let _ = call!("setgroups", SYS_setgroups, 0, 0);
        call!("setresgid", SYS_setresgid, INNER_ID, INNER_ID, INNER_ID)?;
        call!("setresuid", SYS_setresuid, INNER_ID, INNER_ID, INNER_ID)?;
        call!("umask", SYS_umask, 0o022)?;
        let hardened = libc::MS_NOSUID | libc::MS_NODEV;
        mount(c"", c"/", c"", libc::MS_REC | libc::MS_PRIVATE, c"")?;
        // Any folder serves to assemble the new root on, and this one is sure to exist.
        mount(c"root", c"/proc", c"tmpfs", hardened, c"size=1m,mode=755")?;
        call!("chdir", SYS_chdir, c"/proc".as_ptr())?;
        for entry in &self.plan.root {
            match entry {
                Entry::Folder(path) => call!("mkdir", SYS_mkdir, path.as_ptr(), 0o755).or(Ok(0)),
                Entry::File(path) => {
                    call!("mknod", SYS_mknod, path.as_ptr(), libc::S_IFREG | 0o644)
                }
                Entry::Link { target, path } => {
                    call!("symlink", SYS_symlink, target.as_ptr(), path.as_ptr())
                }
                Entry::Bind { source, path } => {
                    mount(source, path, c"", libc::MS_BIND | libc::MS_REC, c"")
                }
            }?;
        }
        if self.request.needs_proc {
            mount(
                c"proc",
                c"proc",
                c"proc",
                hardened | libc::MS_NOEXEC,
                c"subset=pid",
            )?;
        }
        let read_only = [libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID, 0, 0, 0];
        call!(
            "mount_setattr",
            SYS_mount_setattr,
            libc::AT_FDCWD,
            c".".as_ptr(),
            libc::AT_RECURSIVE,
            read_only.as_ptr(),
            size_of_val(&read_only)
        )?;
        mount(
            c"scratch",
            c"tmp",
            c"tmpfs",
            hardened,
            &self.plan.scratch_options,
        )?;
        call!("pivot_root", SYS_pivot_root, c".".as_ptr(), c".".as_ptr())?;
        call!("umount", SYS_umount2, c".".as_ptr(), libc::MNT_DETACH).map(drop)
    }
}
