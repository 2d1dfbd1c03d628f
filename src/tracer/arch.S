/* What C cannot say: running on another stack, speaking to Valgrind, and vfork, whose child must not
 * disturb the frame that the parent returns through. */

#include <sys/syscall.h>

    .text
    .globl call_on_stack, stack_at_setjmp, valgrind_request, vfork, __vfork
    .hidden call_on_stack, stack_at_setjmp, valgrind_request
    .type call_on_stack, %function
    .type stack_at_setjmp, %function
    .type valgrind_request, %function
    .type vfork, %function
    .type __vfork, %function

#if defined(__x86_64__)

/* void call_on_stack(void (*task)(void *), void *argument, void *stack_top) */
call_on_stack:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    mov %rdi, %rax
    mov %rsi, %rdi
    call *%rax
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc

/* uintptr_t stack_at_setjmp(jmp_buf): calls _setjmp, and returns the stack pointer that it saved */
stack_at_setjmp:
    sub $8, %rsp
    call _setjmp@PLT
    mov %rsp, %rax
    add $8, %rsp
    ret

/* uintptr_t valgrind_request(const uintptr_t words[6]): rotations that add up to none mark one */
valgrind_request:
    mov %rdi, %rax
    xor %edx, %edx
    rol $3, %rdi
    rol $13, %rdi
    rol $61, %rdi
    rol $51, %rdi
    xchg %rbx, %rbx
    mov %rdx, %rax
    ret

vfork:
__vfork:
    mov (%rsp), %rdi
    sub $8, %rsp
    call vfork_prepare
    add $8, %rsp
    mov %rax, %rsi
    pop %rdx                /* the child would overwrite the return address */
    mov $SYS_vfork, %eax
    syscall
    push %rdx
    mov %rax, %rdi
    jmp vfork_finish

#elif defined(__aarch64__)

call_on_stack:
    .cfi_startproc
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    mov sp, x2
    mov x2, x0
    mov x0, x1
    blr x2
    mov sp, x29
    ldp x29, x30, [sp], #16
    .cfi_def_cfa sp, 0
    ret
    .cfi_endproc

stack_at_setjmp:
    stp x29, x30, [sp, #-16]!
    bl _setjmp
    mov x0, sp
    ldp x29, x30, [sp], #16
    ret

valgrind_request:
    mov x4, x0
    mov x3, #0
    ror x12, x12, #3
    ror x12, x12, #13
    ror x12, x12, #51
    ror x12, x12, #61
    orr x10, x10, x10
    mov x0, x3
    ret

vfork:
__vfork:
    stp x29, x30, [sp, #-16]!
    mov x0, x30
    bl vfork_prepare
    ldp x29, x30, [sp], #16
    mov x9, x0
    mov x0, #0x4111         /* CLONE_VM | CLONE_VFORK | SIGCHLD */
    mov x1, sp
    mov x8, #SYS_clone
    svc #0
    mov x1, x9
    b vfork_finish

#endif

    .section .note.GNU-stack, "", %progbits
