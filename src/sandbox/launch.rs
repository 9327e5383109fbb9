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

use std::process::Command;

use libc::c_long;
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage,
};
use rustix::process::{Pid, Resource, Rlimit};

use super::plan::{Entry, Plan};
use super::proxy::Proxy;
use super::{
    GroupGuard, Isolation, Launch, MAX_PROCESSES, Obstacle, Refusal, SCRATCH_BYTES, Sandbox,
    Scratch, Supervisor, TEST_ID,
};
use crate::protocol::{FD_CHANNEL, FD_INPUTS};

const NOBODY: u32 = 65534;
const MAX_DESCRIPTORS: u64 = 256;
/// The flags and the options of the file systems that make up the private root.
const HARDENED: libc::c_ulong = libc::MS_NOSUID | libc::MS_NODEV;
const SMALL: &CStr = c"size=1m,mode=755";

/// The child's messages. The last before exec says whether addresses are fixed.
const LISTENER: u8 = b'l';
const FIXED: u8 = b'f';
const RANDOM: u8 = b'r';
const FAILED: u8 = b'!';

/// The step that failed, and its error number.
pub type Failure = (&'static str, i32);

/// Makes a system call whose arguments are integers or pointers to live data.
macro_rules! call {
    ($step:literal, $number:ident $(, $argument:expr)*) => {{
        let arguments = [$($argument as libc::c_long,)* 0, 0, 0, 0, 0];
        // SAFETY: each use passes what its system call takes, and what it points to outlives the call.
        match unsafe { libc::syscall(libc::$number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]) } {
            -1 => Err::<libc::c_long, Failure>(($step, io::Error::last_os_error().raw_os_error().unwrap_or(0))),
            result => Ok(result),
        }
    }};
}
pub(super) use call;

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

/// Puts a child in a process group of its own, with limits that its subprocesses inherit.
pub fn limit_child(command: &mut Command, memory_bytes: u64, file_bytes: u64) {
    let limits = move || {
        limit(Resource::As, memory_bytes);
        limit(Resource::Fsize, file_bytes);
        limit(Resource::Core, 0);
        // Covers the moment until the group guard is set.
        Ok(rustix::process::set_parent_process_death_signal(Some(
            rustix::process::Signal::KILL,
        ))?)
    };
    // SAFETY: the closure makes system calls only.
    unsafe { command.process_group(0).pre_exec(limits) };
}

pub fn start(request: &Launch) -> Result<Sandbox, Refusal> {
    let namespaces = request.isolation == Isolation::Namespaces;
    let scratch = (!namespaces)
        .then(Scratch::new)
        .transpose()
        .map_err(Refusal::of_preparation)?;
    let working_folder = scratch.as_ref().map_or("/tmp".into(), Scratch::path);
    let plan = Plan::new(request, &working_folder)?;
    let proxied = scratch
        .as_ref()
        .filter(|_| request.isolation == Isolation::Landlock);
    let proxy = proxied.map(|scratch| Proxy::new(scratch, plan.shared.clone()));
    let mut proxy = proxy.transpose().map_err(Refusal::of_preparation)?;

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
        .map_err(Refusal::of_preparation)?;
    let (channel, inner) = net::socketpair(
        net::AddressFamily::UNIX,
        net::SocketType::SEQPACKET,
        net::SocketFlags::CLOEXEC,
        None,
    )
    .map_err(Refusal::of_preparation)?;

    let new = libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWNET;
    let child = call!(
        "clone",
        SYS_clone,
        libc::SIGCHLD | if namespaces { new } else { 0 }
    )
    .map_err(|(step, error)| Refusal::of_step(step, io::Error::from_raw_os_error(error)))?;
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
            null: null.as_raw_fd(),
        };
        let _ = call!("close", SYS_close, channel.as_raw_fd());
        let Err((step, error)) = child.run(descriptors.map(|fd| fd.as_raw_fd()), &environment);
        child.say(&[&[FAILED, error as u8], step.as_bytes()], None);
        // SAFETY: ends the child without running anything of the parent's.
        unsafe { libc::_exit(127) }
    };
    drop(inner);

    // On failure the child has not been told to go on, and ends when its channel closes.
    let guard = GroupGuard::new(leader).map_err(Refusal::of_preparation)?;
    let mut sandbox = Sandbox {
        leader,
        isolation: request.isolation,
        channel,
        supervisor: None,
        scratch,
        _guard: guard,
        fixed_addresses: false,
    };
    if namespaces {
        map_user(leader).map_err(|error| Refusal::of_step("map the user", error))?;
    }
    net::send(&sandbox.channel, b"g", net::SendFlags::NOSIGNAL).map_err(Refusal::of_preparation)?;
    loop {
        let (message, descriptor) =
            receive(sandbox.channel.as_fd()).map_err(Refusal::of_preparation)?;
        match &message[..] {
            [LISTENER] => {
                // The kernel drops a descriptor for which this process has no room.
                let listener = descriptor
                    .ok_or(rustix::io::Errno::MFILE)
                    .map_err(Refusal::of_preparation)?;
                let (level, scratch) = (request.isolation, working_folder.clone());
                sandbox.supervisor = Some(Supervisor::new(
                    listener,
                    level,
                    leader,
                    scratch,
                    proxy.take(),
                ));
            }
            [last @ (FIXED | RANDOM)] => {
                sandbox.fixed_addresses = *last == FIXED;
                return Ok(sandbox);
            }
            other => return Err(refusal(other)),
        }
    }
}

fn refusal(message: &[u8]) -> Refusal {
    match message {
        [FAILED, error, step @ ..] => Refusal::of_step(
            &String::from_utf8_lossy(step),
            io::Error::from_raw_os_error(i32::from(*error)),
        ),
        _ => Refusal::new(Obstacle::Unclear, "the process ended while it was starting"),
    }
}

impl Sandbox {
    /// Explains a message that is not the one expected of a starting process.
    pub fn failure(message: &[u8]) -> String {
        refusal(message).cause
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
    let map = |file: &str, id: u32| write(file, format!("{TEST_ID} {id} 1\n"));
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
    /// The descriptor of `/dev/null`, from which the standard streams are copied.
    null: RawFd,
}

pub fn mount(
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

/// Makes every mount at and below `top` read-only, apart from the one at `writable`.
pub fn make_read_only(top: &CStr, writable: &CStr) -> Result<(), Failure> {
    let set = [libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID, 0, 0, 0];
    let clear = [0, libc::MOUNT_ATTR_RDONLY, 0, 0];
    for (path, flags, change) in [(top, libc::AT_RECURSIVE, set), (writable, 0, clear)] {
        call!(
            "mount_setattr",
            SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            change.as_ptr(),
            size_of_val(&change)
        )?;
    }
    Ok(())
}

pub fn install(filter: &[libc::sock_filter], flags: libc::c_ulong) -> Result<c_long, Failure> {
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

        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut extra = SendAncillaryBuffer::new(&mut space);
        if passed.is_some() {
            extra.push(SendAncillaryMessage::ScmRights(passed.as_slice()));
        }
        let _ = net::sendmsg(channel, &parts, &mut extra, net::SendFlags::NOSIGNAL);
    }

    /// `descriptors` become 0 to 6; the last is the executable.
    fn run(
        &mut self,
        descriptors: [RawFd; 8],
        environment: &[*const c_char],
    ) -> Result<std::convert::Infallible, Failure> {
        let (request, plan) = (self.request, self.plan);
        // The parent's group guard names the group, and its user map must be written.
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
        call!("umask", SYS_umask, 0o022)?;
        if request.isolation == Isolation::Namespaces {
            self.enter_private_root()?;
            // The fork server counts too.
            limit(Resource::Nproc, MAX_PROCESSES + 1);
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
        let executable = self.arrange(descriptors)?;
        if let Some(filter) = plan.filter {
            self.install_with_listener(filter)?;
        }
        // Under Landlock a test stays dumpable. At one byte, the kernel neither writes a core file
        // nor starts the machine's handler for it.
        let core_bytes = u64::from(request.isolation == Isolation::Landlock);
        for (resource, value) in [
            (Resource::Stack, request.stack_bytes),
            (Resource::Core, core_bytes),
            (Resource::Fsize, SCRATCH_BYTES),
            (Resource::Nofile, MAX_DESCRIPTORS),
        ] {
            limit(resource, value);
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

    /// Installs the filter, and sends the parent the descriptor on which it hears of held calls.
    fn install_with_listener(&self, filter: &[libc::sock_filter]) -> Result<(), Failure> {
        let listen = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        // From Linux 5.19, a signal need not interrupt a call that the supervisor is making.
        let installed = match install(
            filter,
            listen | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
        ) {
            Err((_, libc::EINVAL)) => install(filter, listen),
            other => other,
        };

        match installed {
            Ok(listener) => self.say(&[&[LISTENER], &[]], Some(listener as RawFd)),
            // A container's manager may have taken the only listener. Namespaces are safe without.
            Err((_, libc::EBUSY)) if self.request.isolation == Isolation::Namespaces => {
                install(filter, 0)?;
            }
            Err(failure) => return Err(failure),
        }
        Ok(())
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
        // A change of user clears this, and the group guard cannot kill the init process of a namespace.
        call!("prctl", SYS_prctl, libc::PR_SET_PDEATHSIG, libc::SIGKILL).map(drop)
    }

    fn enter_private_root(&self) -> Result<(), Failure> {
        const CLONE_TREE: i32 = 1 | libc::O_CLOEXEC | libc::AT_RECURSIVE;
        mount(c"", c"/", c"", libc::MS_REC | libc::MS_PRIVATE, c"")?;
        for entry in &self.plan.root {
            if let Entry::Bind { source, tree, .. } = entry {
                let opened = call!(
                    "open_tree",
                    SYS_open_tree,
                    libc::AT_FDCWD,
                    source.as_ptr(),
                    CLONE_TREE
                )?;
                tree.set(opened as RawFd);
            }
        }

        // Only root has groups to shed, and only root may.
        let _ = call!("setgroups", SYS_setgroups, 0, 0);
        call!("setresgid", SYS_setresgid, TEST_ID, TEST_ID, TEST_ID)?;
        call!("setresuid", SYS_setresuid, TEST_ID, TEST_ID, TEST_ID)?;

        // Any folder serves to assemble the new root on, and this one is sure to exist.
        mount(c"root", c"/proc", c"tmpfs", HARDENED, SMALL)?;
        call!("chdir", SYS_chdir, c"/proc".as_ptr())?;
        call!("mkdir", SYS_mkdir, c"tmp".as_ptr(), 0o755)?;
        mount(
            c"scratch",
            c"tmp",
            c"tmpfs",
            HARDENED,
            &self.plan.scratch_options,
        )?;
        self.plan.root.iter().try_for_each(make_entry)?;
        if self.request.needs_proc {
            mount(
                c"proc",
                c"proc",
                c"proc",
                HARDENED | libc::MS_NOEXEC,
                c"subset=pid",
            )?;
        }

        make_read_only(c".", c"tmp")?;
        call!("pivot_root", SYS_pivot_root, c".".as_ptr(), c".".as_ptr())?;
        call!("umount", SYS_umount2, c".".as_ptr(), libc::MNT_DETACH)?;

        // Through the host's own mount, a test could change the mode or the date of the device.
        let null = call!(
            "open",
            SYS_open,
            c"/dev/null".as_ptr(),
            libc::O_RDWR | libc::O_CLOEXEC
        )?;
        call!("dup3", SYS_dup3, null, self.null, libc::O_CLOEXEC).map(drop)
    }
}

fn make_entry(entry: &Entry) -> Result<(), Failure> {
    const FROM_DESCRIPTOR: i32 = 4;
    match entry {
        Entry::Folder(path) => call!("mkdir", SYS_mkdir, path.as_ptr(), 0o755).or(Ok(0)),
        Entry::Mount(path) => mount(c"libraries", path, c"tmpfs", HARDENED, SMALL),
        Entry::File { path, text } => {
            // A library may be named in two ways, and is then mounted here already.
            let flags = libc::O_CREAT | libc::O_EXCL | libc::O_WRONLY | libc::O_CLOEXEC;
            match call!("open", SYS_open, path.as_ptr(), flags, 0o444) {
                Err((_, libc::EEXIST)) => Ok(0),
                file => {
                    let file = file?;
                    call!("write", SYS_write, file, text.as_ptr(), text.len())?;
                    call!("close", SYS_close, file)
                }
            }
        }
        Entry::Link { target, path } => {
            call!("symlink", SYS_symlink, target.as_ptr(), path.as_ptr())
        }
        Entry::Bind { path, tree, .. } => {
            call!(
                "move_mount",
                SYS_move_mount,
                tree.get(),
                c"".as_ptr(),
                libc::AT_FDCWD,
                path.as_ptr(),
                FROM_DESCRIPTOR
            )
        }
    }
    .map(drop)
}
