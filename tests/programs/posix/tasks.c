/* Ways to make a process or a thread. Unless a case says otherwise, a parent writes "<", its child
 * "child", and the parent ">", all through one position. */
#include "cases.h"

#include <limits.h>
#include <sched.h>
#include <setjmp.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum { FD = 9, STACK_BYTES = 1 << 18, THREADS = 3000, MANY = 20000 };

static _Alignas(16) char stack[STACK_BYTES];

static void around(void (*make_child)(void))
{
    CHECK(dup2(create("data"), FD) == FD);
    put(FD, "<");
    make_child();
    put(FD, ">");
}

#define AROUND(name) \
    static void make_##name(void); \
    CASE(name) \
    { \
        around(make_##name); \
    } \
    static void make_##name(void)

CASE(child)
{
    put(FD, "child");
}

static void go_on(pid_t pid)
{
    if (pid == 0) {
        child();
        _exit(0);
    }
    await(pid);
}

AROUND(forks)
{
    go_on(fork());
}

AROUND(forks_without_handlers)
{
    go_on(_Fork());
}

AROUND(forks_by_system_call)
{
    go_on((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
}

static void *fork_here(void *unused)
{
    go_on(fork());
    return unused;
}

AROUND(forks_in_thread)
{
    pthread_join(start_thread(fork_here), NULL);
}

AROUND(vforks)
{
    pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (pid == 0)
        _exit(write(FD, "child", 5) != 5); // NOLINT(clang-analyzer-unix.Vfork)
    await(pid);
}

static int cloned_child(void *unused)
{
    (void)unused;
    child();
    return 0;
}

AROUND(clones)
{
    await(clone(cloned_child, stack + sizeof stack, SIGCHLD, NULL));
}

AROUND(clones_like_vfork)
{
    await(clone(cloned_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL));
}

AROUND(execs_without_environment)
{
    pid_t pid = fork();
    if (pid == 0) {
        clearenv();
        execl(arguments[0], "tasks", "child", NULL);
    }
    await(pid);
}

AROUND(spawns_with_file_actions)
{
    pid_t pid;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, FD, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, FD, "decoy", O_WRONLY | O_CREAT, 0644);
    char *words[] = {"sh", "-c", "printf child", NULL};
    CHECK(posix_spawnp(&pid, "sh", &actions, NULL, words, (char *[]){NULL}) == 0);
    await(pid);
}

AROUND(calls_system)
{
    clearenv();
    CHECK(system("printf child >&9") == 0);
    CHECK(!environ || !*environ);
}

AROUND(calls_popen)
{
    FILE *pipe = popen("printf child >&9", "r");
    CHECK(pipe && pclose(pipe) == 0);
}

/* The child was there before the file. */
CASE(sends_descriptor)
{
    int ends[2];
    char byte = 0;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        CHECK(recvmsg(ends[1], &message, 0) == 1);
        put(*(int *)CMSG_DATA(header), "child");
        _exit(0);
    }
    int fd = create("data");
    put(fd, "<");
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &fd, sizeof fd);
    CHECK(sendmsg(ends[0], &message, 0) == 1);
    await(pid);
    put(fd, ">");
}

/* From inside, the parent's pid looks dead. */
AROUND(forks_into_pid_namespace)
{
    CHECK(unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0);
    go_on(fork());
}

static int write_many(void *name)
{
    int fd = create(name);
    for (int i = 0; i < MANY; i++)
        put(fd, "x");
    return 0;
}

CASE(clones_beside_itself)
{
    pid_t pid = clone(write_many, stack + sizeof stack, CLONE_VM | SIGCHLD, "other");
    write_many("data");
    await(pid);
}

static void *write_once(void *unused)
{
    int fd = open("data", O_WRONLY | O_CREAT | O_APPEND, 0644);
    put(fd, "x");
    CHECK(close(fd) == 0);
    return unused;
}

CASE(short_threads)
{
    for (int i = 0; i < THREADS; i += 4) {
        pthread_t threads[4];
        for (int j = 0; j < 4; j++)
            threads[j] = start_thread(write_once);
        for (int j = 0; j < 4; j++)
            pthread_join(threads[j], NULL);
    }
}

static void *write_many_in_thread(void *unused)
{
    write_many("data");
    return unused;
}

CASE(small_stack)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, write_many_in_thread, NULL) == 0);
    pthread_join(thread, NULL);
}

/* Far below the call that was left, where it could be taken for a part of that. */
__attribute__((noinline)) static void write_from_deep(void *unused)
{
    volatile char padding[4096] = {0};
    write_once(unused);
    (void)padding[0];
}

static int blocked_fd;

static void *read_forever(void *unused)
{
    char byte;
    pthread_cleanup_push(write_from_deep, NULL);
    pthread_cancel(pthread_self());
    CHECK(read(blocked_fd, &byte, 1) > 1);
    pthread_cleanup_pop(0);
    return unused;
}

CASE(cancelled)
{
    void *result;
    blocked_fd = create("left");
    CHECK(pthread_join(start_thread(read_forever), &result) == 0 && result == PTHREAD_CANCELED);
}

static sigjmp_buf way_out;

static void jump_out(int signal)
{
    siglongjmp(way_out, signal);
}

CASE(jumps_out)
{
    int fd = create("left");
    signal(SIGXFSZ, jump_out);
    if (sigsetjmp(way_out, 1) == 0) {
        CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 24, 1 << 24}) == 0);
        CHECK(pwrite(fd, "x", 1, 1 << 25) > 1);
    }
    write_from_deep(NULL);
}

static void *write_forever(void *unused)
{
    for (int fd = open("data", O_WRONLY | O_CREAT | O_APPEND, 0644);;)
        put(fd, "x");
    return unused;
}

CASE(exits_while_threads_write)
{
    int fd = create("data");
    for (int i = 0; i < 3; i++)
        start_thread(write_forever);
    while (lseek(fd, 0, SEEK_END) < MANY / 4)
        usleep(1000);
}

static void *open_and_close(void *name)
{
    char *copy = strdup(name);
    for (int i = 0; i < 500; i++) {
        int fd = create(copy);
        put(fd, name);
        CHECK(close(fd) == 0);
    }
    free(copy);
    return NULL;
}

/* Each thread's writes have a length of their own. */
CASE(threads_reuse_descriptors)
{
    char *names[] = {"a", "bb", "ccc", "dddd"};
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, open_and_close, names[i]) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}
