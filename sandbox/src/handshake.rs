//! The messages between the validator and a sandbox's first process, before that executes.
//!
//! The validator sends one byte when the child may go on. The child sends its seccomp listener, if
//! it has one, and then says that it is ready or which step failed.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};

use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};

use crate::refusal::{Obstacle, Refusal};
use crate::syscall::Failure;

/// The first byte of each of the child's messages.
const LISTENER: u8 = b'l';
const NO_LISTENER: u8 = b'n';
const READY_WITH_FIXED_ADDRESSES: u8 = b'f';
const READY_WITH_RANDOM_ADDRESSES: u8 = b'r';
const FAILED: u8 = b'!';

/// Whether a process has the same addresses in every run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AddressChoice {
    Fixed,
    Random,
}

/// What a child says, other than that a step has failed.
#[derive(Debug)]
pub enum LaunchProgress {
    /// The supervisor hears of the calls that the filter holds on this descriptor.
    Listener(OwnedFd),
    /// The kernel gives the child no listener, so it ends.
    NoListener,
    /// The child is confined, and executes the program next.
    Ready(AddressChoice),
}

/// Returns the two ends of a channel that keeps the borders of its messages.
pub fn channel() -> rustix::io::Result<(OwnedFd, OwnedFd)> {
    let kind = net::SocketType::SEQPACKET;
    net::socketpair(
        net::AddressFamily::UNIX,
        kind,
        net::SocketFlags::CLOEXEC,
        None,
    )
}

pub fn send_go_ahead(channel: BorrowedFd) -> rustix::io::Result<()> {
    net::send(channel, b"g", SendFlags::NOSIGNAL).map(drop)
}

pub fn wait_for_go_ahead(channel: BorrowedFd) -> Result<(), Failure> {
    let errno = match rustix::io::read(channel, &mut [0u8]) {
        Ok(1) => return Ok(()),
        Ok(_) => libc::EPIPE,
        Err(error) => error.raw_os_error(),
    };
    let step = "wait for the parent";
    Err(Failure { step, errno })
}

pub fn send_listener(channel: BorrowedFd, listener: BorrowedFd) {
    send(channel, &[IoSlice::new(&[LISTENER])], &[listener]);
}

pub fn send_no_listener(channel: BorrowedFd) {
    send(channel, &[IoSlice::new(&[NO_LISTENER])], &[]);
}

pub fn send_ready(channel: BorrowedFd, addresses: AddressChoice) {
    let tag = match addresses {
        AddressChoice::Fixed => READY_WITH_FIXED_ADDRESSES,
        AddressChoice::Random => READY_WITH_RANDOM_ADDRESSES,
    };
    send(channel, &[IoSlice::new(&[tag])], &[]);
}

pub fn send_failure(channel: BorrowedFd, failure: Failure) {
    let head = [FAILED, failure.errno as u8];
    let parts = [IoSlice::new(&head), IoSlice::new(failure.step.as_bytes())];
    send(channel, &parts, &[]);
}

/// Sends a message with at most one descriptor, and allocates nothing.
fn send(channel: BorrowedFd, parts: &[IoSlice], descriptors: &[BorrowedFd]) {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attachments = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        attachments.push(SendAncillaryMessage::ScmRights(descriptors));
    }

    let _ = net::sendmsg(channel, parts, &mut attachments, SendFlags::NOSIGNAL);
}

/// Waits for the child's next message.
pub fn receive(channel: BorrowedFd) -> Result<LaunchProgress, Refusal> {
    let mut bytes = [0; 128];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attachments = RecvAncillaryBuffer::new(&mut space);

    let received = rustix::io::retry_on_intr(|| {
        let parts = &mut [IoSliceMut::new(&mut bytes)];
        net::recvmsg(channel, parts, &mut attachments, RecvFlags::CMSG_CLOEXEC)
    });
    let length = received.map_err(Refusal::of_preparation)?.bytes;
    let descriptor = attachments.drain().find_map(|attachment| match attachment {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });

    match (&bytes[..length], descriptor) {
        ([LISTENER], Some(listener)) => Ok(LaunchProgress::Listener(listener)),
        // The kernel drops a descriptor for which this process has no room.
        ([LISTENER], None) => Err(Refusal::of_preparation(rustix::io::Errno::MFILE)),
        ([NO_LISTENER], _) => Ok(LaunchProgress::NoListener),
        ([READY_WITH_FIXED_ADDRESSES], _) => Ok(LaunchProgress::Ready(AddressChoice::Fixed)),
        ([READY_WITH_RANDOM_ADDRESSES], _) => Ok(LaunchProgress::Ready(AddressChoice::Random)),
        (unexpected, _) => Err(refusal(unexpected)),
    }
}

/// Explains a message that is not one of a child that is starting well.
pub fn refusal(message: &[u8]) -> Refusal {
    let [FAILED, errno, step @ ..] = message else {
        return Refusal::new(Obstacle::Unclear, "the process ended while it was starting");
    };

    let error = io::Error::from_raw_os_error(i32::from(*errno));
    Refusal::of_step(&String::from_utf8_lossy(step), error)
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsFd;

    use super::*;

    #[test]
    fn the_validator_hears_what_the_child_says() {
        let (validator, child) = channel().unwrap();
        let failure = Failure {
            step: "mount",
            errno: libc::EPERM,
        };
        send_listener(child.as_fd(), child.as_fd());
        send_ready(child.as_fd(), AddressChoice::Fixed);
        send_ready(child.as_fd(), AddressChoice::Random);
        send_failure(child.as_fd(), failure);

        let next = || receive(validator.as_fd());
        assert!(matches!(next(), Ok(LaunchProgress::Listener(_))));
        assert!(matches!(
            next(),
            Ok(LaunchProgress::Ready(AddressChoice::Fixed))
        ));
        assert!(matches!(
            next(),
            Ok(LaunchProgress::Ready(AddressChoice::Random))
        ));

        let refusal = next().unwrap_err();
        assert_eq!(refusal.obstacle, Obstacle::Unsupported);
        assert!(refusal.cause.starts_with("mount: "), "{}", refusal.cause);

        drop(child);
        assert_eq!(next().unwrap_err().obstacle, Obstacle::Unclear);
    }
}
