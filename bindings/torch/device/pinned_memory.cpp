// Allocates pinned blocks, and keeps the record of them.
#include "device/pinned_memory.h"

#include <c10/core/impl/alloc_cpu.h>

#include <map>
#include <mutex>
#include <pthread.h>

namespace lt {
namespace {

// Never destroyed, since tensors can outlive static objects. The sizes are by descending address.
std::mutex &blocks_mutex = *new std::mutex;
auto &block_sizes = *new std::map<uintptr_t, size_t, std::greater<>>;

void free_block(void *block) {
  {
    std::lock_guard lock(blocks_mutex);
    block_sizes.erase(uintptr_t(block));
  }
  c10::free_cpu(block);
}

struct PinnedAllocator : at::HostAllocator {
  // A DataLoader forks its workers while the thread of another may be pinning.
  PinnedAllocator() {
    auto unlock = [] { blocks_mutex.unlock(); };
    pthread_atfork([] { blocks_mutex.lock(); }, unlock, unlock);
  }

  c10::DataPtr allocate(size_t bytes) override {
    void *block = c10::alloc_cpu(bytes);
    c10::DataPtr owner(block, block, free_block, c10::kCPU);
    std::lock_guard lock(blocks_mutex);
    if (block) block_sizes.emplace(uintptr_t(block), bytes);
    return owner;
  }

  void copy_data(void *destination, const void *source, size_t bytes) const override {
    default_copy_data(destination, source, bytes);
  }

  // No copy is ever in flight, and nothing is cached or counted.
  bool record_event(void *, void *, c10::Stream) override {
    return true;
  }
  void empty_cache() override {}
  at::HostStats get_stats() override {
    return {};
  }
  void reset_accumulated_stats() override {}
  void reset_peak_stats() override {}
};

} // namespace

at::HostAllocator *pinned_allocator() {
  static at::HostAllocator *allocator = new PinnedAllocator;
  return allocator;
}

bool is_pinned(const void *address) {
  std::lock_guard lock(blocks_mutex);
  auto block = block_sizes.lower_bound(uintptr_t(address));
  return block != block_sizes.end() && uintptr_t(address) - block->first < block->second;
}

} // namespace lt
