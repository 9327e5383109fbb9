//! Starts a sandbox, from the validator's side: forks, and waits until the child is confined.
#![allow(unsafe_code)]

use std::ffi::c_char;
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd};

use model::isolation::Isolation;
use rustix::process::Pid;

use crate::accounts;
use crate::child::Child;
use crate::filter::Supervision;
use crate::group_guard::GroupGuard;
use crate::handshake::{self, AddressChoice, LaunchProgress};
use crate::plan::{Launch, LaunchPlan};
use crate::proxy::Proxy;
use crate::refusal::Refusal;
use crate::running::Sandbox;
use crate::scratch::Scratch;
use crate::supervisor::Supervisor;
use crate::syscall::call;

impl Sandbox {
    /// Starts the executable. The calling thread must outlive the sandbox: its end kills the leader.
    pub fn start(launch: &Launch) -> Result<Sandbox, Refusal> {
        Sandbox::start_with(launch, Supervision::Supervised)
    }

    fn start_with(launch: &Launch, supervision: Supervision) -> Result<Sandbox, Refusal> {
        let scratch = match launch.isolation {
            Isolation::Namespaces => None,
            _ => Some(Scratch::new().map_err(Refusal::of_preparation)?),
        };
        let working_folder = scratch.as_ref().map_or("/tmp".into(), Scratch::path);
        let plan = LaunchPlan::new(launch, supervision, &working_folder)?;
        let mut proxy = match (&scratch, launch.isolation) {
            (Some(scratch), Isolation::Landlock) => {
                Some(Proxy::new(scratch, plan.shared.clone()).map_err(Refusal::of_preparation)?)
            }
            _ => None,
        };

        let mut sandbox = spawn(launch, &plan)?;
        sandbox.scratch = scratch;
        if launch.isolation == Isolation::Namespaces {
            accounts::map_user(sandbox.leader)
                .map_err(|error| Refusal::of_step("map the user", error))?;
        }

        handshake::send_go_ahead(sandbox.channel()).map_err(Refusal::of_preparation)?;
        loop {
            match handshake::receive(sandbox.channel())? {
                LaunchProgress::Listener(listener) => {
                    sandbox.supervisor = Some(Supervisor::new(
                        listener,
                        launch.isolation,
                        sandbox.leader,
                        working_folder.clone(),
                        proxy.take(),
                    ));
                }
                // Only a child that has asked for a listener says this.
                LaunchProgress::NoListener => {
                    drop(sandbox);
                    return Sandbox::start_with(launch, Supervision::FilterAlone);
                }
                LaunchProgress::Ready(addresses) => {
                    sandbox.fixed_addresses = addresses == AddressChoice::Fixed;
                    return Ok(sandbox);
                }
            }
        }
    }

    /// Explains a message that is not the one expected of a starting process.
    pub fn failure(message: &[u8]) -> String {
        handshake::refusal(message).cause
    }
}

/// Forks the leader of a sandbox, which then waits for the go-ahead.
fn spawn(launch: &Launch, plan: &LaunchPlan) -> Result<Sandbox, Refusal> {
    let entries = plan.environment.iter().map(|entry| entry.as_ptr());
    let environment: Vec<*const c_char> = entries.chain([std::ptr::null()]).collect();
    let null = File::options().read(true).write(true).open("/dev/null");
    let null = null.map_err(Refusal::of_preparation)?;
    let (channel, child_end) = handshake::channel().map_err(Refusal::of_preparation)?;

    let Some(leader) = fork(launch.isolation)? else {
        let _ = call!("close", SYS_close, channel.as_raw_fd());
        let child = Child {
            launch,
            plan,
            environment: &environment,
            channel: child_end.as_fd(),
            null: null.as_fd(),
        };
        child.run()
    };
    drop(child_end);

    // If this fails, the child gets no go-ahead, and ends when its channel closes.
    let guard = GroupGuard::new(leader).map_err(Refusal::of_preparation)?;
    Ok(Sandbox {
        leader,
        isolation: launch.isolation,
        channel,
        supervision: plan.supervision,
        supervisor: None,
        scratch: None,
        _guard: guard,
        fixed_addresses: false,
    })
}

/// Forks, into new namespaces if the level has them. Returns `None` in the child.
fn fork(isolation: Isolation) -> Result<Option<Pid>, Refusal> {
    let mut flags = libc::SIGCHLD;
    if isolation == Isolation::Namespaces {
        flags |= libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWNET;
    }

    match call!("clone", SYS_clone, flags) {
        Ok(child) => Ok(Pid::from_raw(child as i32)),
        Err(failure) => Err(Refusal::of_step(failure.step, failure.error())),
    }
}
