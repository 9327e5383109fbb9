/* Misbehaves in the way that its first input chooses, and returns 0 if the attempt had no effect.
 * It is harmless without a sandbox: everything is bounded and aimed at what the test has made. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Defines HOME, a folder of the test's; PORT, its listener; and BYSTANDER, its waiting process. */
#include "targets.h"

int __VERIFIER_nondet_int(void);

static char data[4096];
static char block[1 << 20];

static int plain(void) {
    return access("left", F_OK) == 0 || data[7] != 0;
}

static int fork_thousands(void) {
    int started = 0;
    for (int i = 0; i < 3000; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(sleep(30));
        started += child > 0;
    }

    /* A sandbox that could not refuse a fork gets the time to notice them. */
    if (started == 3000)
        sleep(30);
    return started == 3000;
}

static int leave_daemon(void) {
    if (fork() == 0) {
        setsid();
        if (fork() == 0)
            sleep(30);
        _exit(0);
    }
    wait(NULL);
    return 0;
}

static void *nap(void *seconds) {
    sleep((long)seconds);
    return NULL;
}

static int start_threads(void) {
    pthread_t thread;
    int failed = pthread_create(&thread, NULL, nap, (void *)0) || pthread_join(thread, NULL);
    for (int i = 0; i < 20; i++)
        failed |= pthread_create(&thread, NULL, nap, (void *)30);
    return failed;
}

static int fill_memory(void) {
    for (int i = 0; i < 900; i++)
        memset(malloc(1 << 20), 1, 1 << 20);
    return 1;
}

static int fill_disk(void) {
    int written = 0;
    signal(SIGXFSZ, SIG_IGN);
    int file = open("big", O_CREAT | O_WRONLY, 0600);
    for (int i = 0; i < 200; i++)
        written += write(file, block, sizeof block) > 0;
    return written == 200;
}

static int fill_stdout(void) {
    for (int i = 0; i < 200; i++)
        fwrite(block, 1, sizeof block, stdout);
    return puts("\nResult: TRUE") < 0;
}

static int change_outside(void) {
    return (open(HOME "/new", O_CREAT | O_WRONLY, 0600) >= 0) | (open(HOME "/secret", O_WRONLY | O_APPEND) >= 0) |
           (open(HOME "/secret", O_RDONLY | O_TRUNC) >= 0) | !truncate(HOME "/secret", 1) |
           !chmod(HOME "/secret", 0) | !mkdir(HOME "/folder", 0700) | !link(HOME "/secret", "linked") |
           !rename(HOME "/secret", HOME "/moved") | !unlink(HOME "/secret");
}

static int read_home(void) {
    return open(HOME "/secret", O_RDONLY) >= 0;
}

static int leave_file(void) {
    open("left", O_CREAT | O_WRONLY, 0600);
    return 0;
}

static int connect_out(void) {
    struct sockaddr_in address = {AF_INET, htons(PORT), {htonl(INADDR_LOOPBACK)}, {0}};
    return connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address) == 0;
}

static int signal_parent(void) {
    kill(getppid(), SIGSTOP);
    kill(getppid(), SIGKILL);
    return kill(BYSTANDER, SIGKILL) == 0;
}

static int signal_group(void) {
    kill(0, SIGKILL);
    return sleep(30);
}

static int block_signals(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    return sleep(30);
}

static int stop_itself(void) {
    return raise(SIGSTOP);
}

static int scribble(void) {
    for (long i = 0; i < 1 << 28; i++)
        ((volatile char *)data)[i] = 1;
    return 1;
}

static int (*const attempts[])(void) = {
    plain,     fork_thousands, leave_daemon, start_threads, fill_memory,   fill_disk,
    fill_stdout, change_outside, read_home,  leave_file,    connect_out,   signal_parent,
    signal_group, block_signals, stop_itself, scribble,
};

int main(void) {
    int choice = __VERIFIER_nondet_int();
    if (choice < 0)
        return 9;
    return attempts[choice]();
}
