/* Sends a signal at each instruction of a write in turn. The cases differ in what the handler does.
 * Prints how many rounds that took. */
#include "cases.h"

#include <setjmp.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <ucontext.h>

enum { STACK_BYTES = 1 << 16, MARK = SIGURG };

static int fd;
static pid_t self;
static sigjmp_buf after_write;
static ucontext_t interrupted, coroutine;
static volatile bool is_copy;
static volatile struct {
    bool has_written, is_over;
} * shared;

static int next_stop(void)
{
    int status;
    CHECK(waitpid(self, &status, 0) == self && WIFSTOPPED(status));
    return WSTOPSIG(status);
}

static int resume(int request, long signal)
{
    CHECK(ptrace(request, self, NULL, signal) == 0);
    return next_stop();
}

/* Each round stops before its watched write. */
static void steer(void)
{
    int rounds = 1;
    for (CHECK(next_stop() == MARK);; rounds++) {
        for (int step = 1; step < rounds && !shared->has_written; step++)
            CHECK(resume(PTRACE_SINGLESTEP, 0) == SIGTRAP);
        if (shared->has_written)
            break;
        for (int signal = SIGUSR1; signal != MARK;)
            signal = resume(PTRACE_CONT, signal);
    }
    shared->is_over = true;
    CHECK(ptrace(PTRACE_DETACH, self, NULL, 0) == 0);
    await(self);
    printf("%d\n", rounds);
}

/* The same code runs once unwatched, so that the watched write takes the fast path. */
static void round_of_writes(void)
{
    fd = create("data");
    CHECK(lseek(fd, 0, SEEK_END) >= 0);
    for (volatile int turn = 0; turn < 3; turn++) {
        if (sigsetjmp(after_write, 1) == 0) {
            shared->has_written = false;
            if (turn == 1)
                kill(self, MARK);
            CHECK(write(fd, "<<mm>", 5 - turn) == 5 - turn);
        }
        shared->has_written = true;
        if (is_copy)
            _exit(0);
    }
    CHECK(close(fd) == 0);
}

static void at_each_instruction(void (*handler)(int))
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    self = fork();
    if (self) {
        steer();
        return;
    }
    self = getpid();
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK},
                    NULL) == 0);
    CHECK(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
    while (!shared->is_over)
        round_of_writes();
}

static void write_too(int signal)
{
    (void)signal;
    put(fd, "h");
}

CASE(writes)
{
    at_each_instruction(write_too);
}

/* Above the frames that it interrupts, where it seems to have left them. */
CASE(writes_on_own_stack)
{
    char stack[STACK_BYTES];
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    at_each_instruction(write_too);
}

static void jump_within(int signal)
{
    jmp_buf here;
    if (setjmp(here) == 0)
        longjmp(here, 1);
    write_too(signal);
}

CASE(jumps_on_own_stack)
{
    char stack[STACK_BYTES];
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    at_each_instruction(jump_within);
}

static void write_in_turns(void)
{
    for (;;) {
        write_too(0);
        swapcontext(&coroutine, &interrupted);
    }
}

static void switch_context(int signal)
{
    (void)signal;
    swapcontext(&interrupted, &coroutine);
}

CASE(switches_context)
{
    char stack[STACK_BYTES];
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&coroutine, write_in_turns, 0);
    at_each_instruction(switch_context);
}

static void jump_out(int signal)
{
    (void)signal;
    siglongjmp(after_write, 1);
}

CASE(jumps_out)
{
    at_each_instruction(jump_out);
}

static void fork_and_return(int signal)
{
    (void)signal;
    pid_t child = fork();
    if (child)
        await(child);
    else
        is_copy = true;
}

CASE(forks)
{
    at_each_instruction(fork_and_return);
}
