/* Runs a command as Docker's default seccomp profile would: no user namespaces, and no way to
 * turn address randomisation off. With NO_LANDLOCK, also as on a kernel without Landlock.
 * WITH_NAMESPACES leaves user namespaces allowed. NO_RESTRICTING lets Landlock rules be made, but
 * not applied. LISTENER_TAKEN is as in WSL 2, and NO_SECCOMP_FLAGS is as in gVisor. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REFUSE(number, error) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error)

/* Refuses a call if one of its arguments has any of the bits. */
#define REFUSE_FLAGS(number, argument, bits, error)                                     \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 4),                                  \
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[argument])),  \
    BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, (unsigned)(bits), 0, 1),                       \
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),                               \
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))

int main(int count, char **arguments) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        REFUSE(SYS_personality, EPERM),
        REFUSE(SYS_clone3, ENOSYS),
#ifdef NO_LANDLOCK
        REFUSE(SYS_landlock_create_ruleset, ENOSYS),
#endif
#ifdef NO_RESTRICTING
        REFUSE(SYS_landlock_restrict_self, EPERM),
#endif
#ifdef LISTENER_TAKEN
        REFUSE_FLAGS(SYS_seccomp, 1, SECCOMP_FILTER_FLAG_NEW_LISTENER, EBUSY),
#endif
#ifdef NO_SECCOMP_FLAGS
        REFUSE_FLAGS(SYS_seccomp, 1, ~SECCOMP_FILTER_FLAG_TSYNC, EINVAL),
#endif
#ifndef WITH_NAMESPACES
        REFUSE(SYS_unshare, EPERM),
        REFUSE_FLAGS(SYS_clone, 0, CLONE_NEWUSER, EPERM),
#endif
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    if (count < 2 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
        return 125;
    execv(arguments[1], arguments + 1);
    return 126;
}
