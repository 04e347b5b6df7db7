// The library's failures as PyTorch's errors.
#pragma once

#include <cstdint>
#include <string>

namespace lt {

// Raises the thread's last failure.
[[noreturn]] void raise_failure();

// Raises the error that PyTorch's op of this name does.
[[noreturn]] void raise_bad_index(const std::string &op, int64_t index, int64_t extent);

// Such as " at train.py:12", or empty. It takes Python's lock, so do not call it under a Recording.
std::string users_line();

} // namespace lt
