#include "tests/emulator/machine.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdarg>
#include <cstring>
#include <link.h>
#include <memory>
#include <mutex>
#include <sys/mman.h>
#include <thread>
#include <vector>

// Leaves the callee-saved registers on the stack and its pointer in *from, and takes those of `to`. swapcontext() would
// make a system call for every lane of every shuffle.
extern "C" void switch_stack(void **from, void *to);
asm(".pushsection .text\n"
    "switch_stack:\n"
    "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
    "mov %rsp, (%rdi); mov %rsi, %rsp\n"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
    "ret\n"
    ".popsection");

namespace emulated {

__thread Position position;

namespace {

constexpr size_t STACK_BYTES = (256 << 10) + 320; // the odd part spreads the stacks over the cache
constexpr unsigned SAVED_REGISTERS = 6, TURNS_PER_YIELD = 512;
constexpr Word STALL_NS = 30'000'000'000;

struct Grid {
  const Kernel &kernel;
  dim3 size, block_size;
  unsigned dynamic_shared_bytes;
  void **arguments;
  std::atomic<Word> next_block{0}, progress_ns{clock_ns()};
  std::atomic<bool> progressed{false};
};

struct Thread {
  void *stack;
  uint3 index;
  unsigned number;
  const void *asleep_on;
  Site site;
  unsigned mask, argument;
  Answer *answer;
  Word result;
};

struct Warp {
  unsigned living, waiting;
  Word values[32];
};

struct Barrier {
  unsigned count;
  Votes votes;
};

struct Copy {
  const void *key;
  void *to;
  const void *from;
  unsigned bytes;
};

// Runs one block at a time.
struct Multiprocessor {
  char *stacks = static_cast<char *>(mmap(nullptr, MOST_THREADS *STACK_BYTES, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0));
  Grid *grid;
  Thread threads[MOST_THREADS], host, *running;
  Warp warps[MOST_THREADS / 32];
  Barrier barriers[16];
  std::vector<Copy> copies;
  unsigned thread_count, living, meetings, polls;
  Thread *ready[MOST_THREADS];
  unsigned ready_first, ready_end;

  void run_soon(Thread &thread) { ready[--ready_first % MOST_THREADS] = &thread; }
  void run_last(Thread &thread) { ready[ready_end++ % MOST_THREADS] = &thread; }

  void run_next() {
    if (ready_first == ready_end && living)
      stuck("deadlock");
    Thread *from = running;
    running = living ? ready[ready_first++ % MOST_THREADS] : &host;
    position.thread = running->index;
    position.lane = running->number % 32;
    if (running != from)
      switch_stack(&from->stack, running->stack);
  }

  void sleep(const void *key) {
    running->asleep_on = key;
    run_next();
  }

  void yield() {
    run_last(*running);
    run_next();
  }

  void wake(const void *key, Word result = 0) {
    for (Thread *thread = threads; thread < threads + thread_count; thread++)
      if (thread->asleep_on == key) {
        thread->asleep_on = nullptr;
        thread->result = result;
        meetings & 1 ? run_soon(*thread) : run_last(*thread);
      }
    meetings++;
  }

  [[noreturn]] void stuck(const char *why) {
    for (unsigned first = 0, end; first < thread_count; first = end) {
      const Site site = threads[first].site;
      for (end = first; end < thread_count && threads[end].site.line == site.line;)
        end++;
      if (site.line)
        fprintf(stderr, "emulator: threads %u to %u wait at %s:%u\n", first, end - 1, site.file, site.line);
    }
    fail(std::find_if(threads, threads + thread_count, [](const Thread &t) { return t.site.line; })->site, "%s", why);
  }

  // Ends the meeting that `member` is in, if all its lanes have come.
  bool end_meeting(const Thread &member) {
    Warp &warp = warps[member.number / 32];
    Thread *first = threads + member.number / 32 * 32;
    const unsigned lanes = member.mask & warp.living;
    if (lanes & ~warp.waiting)
      return false;
    for (unsigned rest = lanes; rest; rest &= rest - 1)
      if (first[__builtin_ctz(rest)].mask != member.mask || first[__builtin_ctz(rest)].answer != member.answer)
        return false;
    warp.waiting &= ~lanes;
    for (unsigned rest = lanes; rest; rest &= rest - 1) {
      Thread &thread = first[__builtin_ctz(rest)];
      thread.result = member.answer(warp.values, lanes, thread.argument);
      if (&thread != running)
        run_soon(thread);
    }
    return true;
  }

  void open_if_full(Barrier &barrier) {
    if (barrier.votes.all != (barrier.count ? barrier.count : living))
      return;
    wake(&barrier, Word(barrier.votes.all) << 32 | barrier.votes.yes);
    barrier = {};
  }

  // Nothing waits for a thread that has ended.
  void end_thread() {
    const unsigned number = running->number;
    Warp &warp = warps[number / 32];
    running->site.line = 0;
    living--;
    warp.living &= ~(1U << number % 32);
    for (unsigned rest = warp.waiting; rest; rest &= (rest - 1) & warp.waiting)
      end_meeting(threads[number / 32 * 32 + __builtin_ctz(rest)]);
    for (Barrier &barrier : barriers)
      if (barrier.votes.all)
        open_if_full(barrier);
    run_next();
  }

  void run_block(bool backwards);
};

__thread Multiprocessor *here __attribute__((tls_model("initial-exec")));

void start_thread() {
  const Grid &grid = *here->grid;
  grid.kernel.call(grid.kernel.function, grid.arguments);
  here->end_thread();
}

uint3 split(Word number, dim3 size) {
  return {unsigned(number % size.x), unsigned(number / size.x % size.y), unsigned(number / size.x / size.y)};
}

void Multiprocessor::run_block(bool backwards) {
  living = thread_count;
  std::fill(std::begin(barriers), std::end(barriers), Barrier{});
  for (Thread *thread = threads; thread < threads + thread_count; thread++) {
    void **entry = reinterpret_cast<void **>(stacks + (thread->number + 1) * STACK_BYTES) - 2;
    entry[0] = reinterpret_cast<void *>(start_thread);
    thread->stack = entry - SAVED_REGISTERS;
    warps[thread->number / 32].living |= 1U << thread->number % 32;
    backwards ? run_soon(*thread) : run_last(*thread);
  }
  running = &host;
  run_next();
  if (!copies.empty())
    fail({}, "a block ended with a copy to its shared memory in flight");
  progress();
}

struct Range {
  char *start;
  size_t bytes;
};

Range thread_local_storage_round(void *address) {
  Range range = {static_cast<char *>(address), 0};
  const auto look = [](dl_phdr_info *library, size_t, void *context) {
    Range &found = *static_cast<Range *>(context);
    char *start = static_cast<char *>(library->dlpi_tls_data);
    for (const auto *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++)
      if (part->p_type == PT_TLS && start && uintptr_t(found.start) - uintptr_t(start) < part->p_memsz)
        found = {start, part->p_memsz};
    return int(found.bytes > 0);
  };
  dl_iterate_phdr(look, &range);
  return range;
}

std::mutex idle_mutex;
std::vector<std::unique_ptr<Multiprocessor>> idle;

std::unique_ptr<Multiprocessor> take_multiprocessor() {
  const std::lock_guard lock(idle_mutex);
  if (idle.empty())
    return std::make_unique<Multiprocessor>();
  auto taken = std::move(idle.back());
  idle.pop_back();
  return taken;
}

Word volume(dim3 size) { return Word(size.x) * size.y * size.z; }

void run_blocks(Grid &grid, Word launch) {
  auto multiprocessor = take_multiprocessor();
  here = multiprocessor.get();
  here->grid = &grid;
  here->thread_count = unsigned(volume(grid.block_size));
  for (unsigned number = 0; number < here->thread_count; number++) {
    here->threads[number].index = split(number, grid.block_size);
    here->threads[number].number = number;
  }
  position = {{}, {}, grid.block_size, grid.size, 0, grid.dynamic_shared_bytes, nullptr};
  if (here->stacks == MAP_FAILED || posix_memalign(&position.dynamic_shared, 1024, grid.dynamic_shared_bytes))
    fail({}, "the host has no memory for a block");
  const Range static_shared = thread_local_storage_round(grid.kernel.static_shared());
  for (Word block; (block = grid.next_block++) < volume(grid.size);) {
    position.block = split(block, grid.size);
    memset(static_shared.start, DIRT, static_shared.bytes);
    memset(position.dynamic_shared, DIRT, grid.dynamic_shared_bytes);
    here->run_block((launch + block) % 2); // a missing barrier shows in at least one order
  }
  free(position.dynamic_shared);
  here = nullptr;
  const std::lock_guard lock(idle_mutex);
  idle.push_back(std::move(multiprocessor));
}

} // namespace

void run_grid(const Kernel &kernel, dim3 size, dim3 block_size, unsigned dynamic_shared_bytes, void **arguments) {
  static std::atomic<Word> launches;
  const Word launch = launches++;
  Grid grid = {kernel, size, block_size, dynamic_shared_bytes, arguments};
  std::vector<std::thread> others;
  while (others.size() + 1 < std::min<Word>(volume(size), MULTIPROCESSORS))
    others.emplace_back(run_blocks, std::ref(grid), launch);
  run_blocks(grid, launch);
  for (std::thread &other : others)
    other.join();
}

void fail(Site site, const char *format, ...) {
  char message[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  fprintf(stderr, "emulator: %s:%u: %s\n", site.file, site.line, message);
  if (Dl_info symbol; here && dladdr(here->grid->kernel.function, &symbol))
    fprintf(stderr, "emulator: in thread %u of block (%u, %u, %u) of %s\n", here->running->number, position.block.x,
            position.block.y, position.block.z, symbol.dli_sname ? symbol.dli_sname : "a kernel");
  abort();
}

Word meet_warp(Site site, unsigned mask, Word value, Answer *answer, unsigned argument) {
  Thread &self = *here->running;
  Warp &warp = here->warps[self.number / 32];
  if (!(mask >> position.lane & 1))
    fail(site, "lane %u is not in its own mask %#x", position.lane, mask);
  self.site = site, self.mask = mask, self.answer = answer, self.argument = argument;
  warp.values[position.lane] = value;
  warp.waiting |= 1U << position.lane;
  if (!here->end_meeting(self))
    here->run_next();
  else if (++here->meetings % TURNS_PER_YIELD == 0) // in case this warp is waiting for another
    here->yield();
  return self.result;
}

Votes meet_block(Site site, unsigned index, unsigned count, bool vote, bool wait) {
  Thread &self = *here->running;
  Barrier &barrier = here->barriers[index % 16];
  if (index >= 16 || count % 32 || count > here->thread_count || (barrier.votes.all && barrier.count != count))
    fail(site, "barrier %u cannot count %u threads", index, count);
  const Thread *first = &self - position.lane, *end = here->threads + here->thread_count;
  for (const Thread *other : {position.lane ? &self - 1 : first, position.lane < 31 ? &self + 1 : first})
    if (other < end && other->asleep_on == &barrier && other->site.line != site.line)
      fail(site, "divergent barrier: thread %u of the same warp is at %s:%u", other->number, other->site.file,
           other->site.line);
  self.site = site;
  barrier = {count, {barrier.votes.yes + vote, barrier.votes.all + 1}};
  self.asleep_on = wait ? &barrier : nullptr;
  here->open_if_full(barrier);
  if (wait)
    here->run_next();
  return {unsigned(self.result), unsigned(self.result >> 32)};
}

void sleep_on(Site site, const void *key) {
  here->running->site = site;
  here->sleep(key);
}

void wake(const void *key) { here->wake(key); }

void poll(Site site) {
  Grid &grid = *here->grid;
  here->running->site = site;
  if (++here->polls % TURNS_PER_YIELD == 0) {
    if (grid.progressed.exchange(false))
      grid.progress_ns = clock_ns();
    else if (grid.progress_ns + STALL_NS < clock_ns() && !grid.progressed)
      here->stuck("deadlock: the grid polls, and writes nothing that could end that");
    std::this_thread::yield();
  }
  here->yield();
}

void progress() { here->grid->progressed.store(true, std::memory_order_relaxed); }

void start_copy(const void *key, void *to, const void *from, unsigned bytes) {
  memset(to, DIRT, bytes);
  here->copies.push_back({key, to, from, bytes});
}

void finish_copies(const void *key) {
  const auto finish = [&](const Copy &copy) { return copy.key == key && memcpy(copy.to, copy.from, copy.bytes); };
  here->copies.erase(std::remove_if(here->copies.begin(), here->copies.end(), finish), here->copies.end());
}

Word clock_ns() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

} // namespace emulated
