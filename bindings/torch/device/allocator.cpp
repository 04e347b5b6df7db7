// The allocator that PyTorch sees, and its figures for the device's memory.
#include "device/storage.h"

#include <c10/core/CachingDeviceAllocator.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>
#include <sstream>

namespace lt {
namespace {

// LT_MEMORY_LIMIT in bytes. The library has checked that it is a number and at most a unit.
std::optional<size_t> memory_limit() {
  size_t length;
  if (lt_setting_get("LT_MEMORY_LIMIT", nullptr, 0, &length) != LT_OK) raise_failure();
  if (length == 0) return std::nullopt;
  std::string text(length + 1, '\0');
  if (lt_setting_get("LT_MEMORY_LIMIT", LIST(text), nullptr) != LT_OK) raise_failure();
  double number = 0;
  char unit = 'B';
  std::istringstream(text) >> number >> unit;
  size_t power = std::string_view("KMGT").find(char(std::toupper(unit)));
  return size_t(power == std::string_view::npos ? number : std::ldexp(number, 10 * int(power + 1)));
}

size_t host_bytes(std::string_view figure) {
  std::ifstream lines("/proc/meminfo");
  for (std::string line; std::getline(lines, line);)
    if (line.starts_with(figure)) return std::stoull(line.substr(figure.size())) * 1024;
  TORCH_CHECK(false, "/proc/meminfo does not give ", figure);
}

bool is_host_memory() {
  return std::string_view(lt_device_name(device ? device : lt_device_get(nullptr))) == "cpu";
}

struct CellAllocator : c10::DeviceAllocator {
  c10::DataPtr allocate(size_t) override {
    return allocate_cell();
  }

  void copy_data(void *, const void *, size_t) const override {
    TORCH_CHECK_NOT_IMPLEMENTED(false, "a storage on the lt device has no address to copy from");
  }

  bool initialized() override {
    return true;
  }

  void emptyCache(c10::MempoolId_t) override {
    if (lt_device_trim(device) != LT_OK) raise_failure();
  }

  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex) override {
    c10::CachingDeviceAllocator::DeviceStats stats;
    auto &allocated = stats.allocated_bytes[0], &reserved = stats.reserved_bytes[0];
    allocated.current = lt_device_query(device, LT_DEVICE_MEMORY_LIVE);
    allocated.peak = lt_device_query(device, LT_DEVICE_MEMORY_PEAK);
    reserved.current = allocated.current + lt_device_query(device, LT_DEVICE_MEMORY_CACHED);
    reserved.peak = std::max(reserved.current, allocated.peak);
    stats.active_bytes = stats.requested_bytes = stats.allocated_bytes;
    return stats;
  }

  // The free bytes and the total. Those that are kept for reuse count as used, as on a GPU.
  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex index) override {
    size_t reserved = size_t(getDeviceStats(index).reserved_bytes[0].current);
    std::optional<size_t> limit = memory_limit();
    size_t total = limit.value_or(SIZE_MAX), free = total - std::min(reserved, total);
    if (is_host_memory())
      return {std::min(free, host_bytes("MemAvailable:")),
              std::min(total, host_bytes("MemTotal:"))};
    TORCH_CHECK_NOT_IMPLEMENTED(limit,
                                "the size of a GPU's memory is known only from LT_MEMORY_LIMIT");
    return {free, total};
  }

  void resetPeakStats(c10::DeviceIndex) override {
    lt_metrics_clear();
  }

  // There is one stream, and nothing is accumulated.
  void recordStream(const c10::DataPtr &, c10::Stream) override {}
  void resetAccumulatedStats(c10::DeviceIndex) override {}
};

[[maybe_unused]] const bool has_allocator = [] {
  c10::SetAllocator(DEVICE_TYPE, device_allocator());
  return true;
}();

} // namespace

c10::Allocator *device_allocator() {
  static c10::Allocator *allocator = new CellAllocator;
  return allocator;
}

} // namespace lt
