// What _on_cpu.h includes, to be parsed once for all the kernels.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include <utility>

// The C library makes a system call at every switch of threads, to swap signal masks
// that no kernel changes. This swaps only the registers that a call must preserve.
#if defined(__x86_64__) && defined(__LP64__)
extern "C" void swap_stacks(greg_t* leaving, greg_t entering);
asm(R"(
  .pushsection .text
swap_stacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

inline greg_t& stack_of(ucontext_t* context) { return context->uc_mcontext.gregs[REG_RSP]; }

// A stack from which swap_stacks "returns" into `start`, aligned as after a call.
inline void prepare_stack(ucontext_t* context, void (*start)(), int) {
  greg_t end = greg_t(context->uc_stack.ss_sp) + context->uc_stack.ss_size;
  greg_t* top = (greg_t*)(end & -16);
  top[-1] = 0, top[-2] = greg_t(start);
  stack_of(context) = greg_t(top - 8);
}

#define getcontext(context)
#define makecontext prepare_stack
#define swapcontext(from, to) swap_stacks(&stack_of(from), stack_of(to))
#endif
