// Words errors in the user's terms: the PyTorch op and the line, which the library keeps as labels.
#include "device/errors.h"

#include "lowerings/indices.h"

#include <torch/library.h>

#include <atomic>

namespace lt {
namespace {

constexpr size_t LOCATION_CAPACITY = 512;
constexpr std::string_view BEFORE_LABELS = "; in ", BETWEEN_LABELS = " > ";

std::atomic<lt_location_callback> locate = nullptr;

// A late error is "<library's op>: <cause>; in <labels>". This puts the labels in the op's place.
std::string reworded(const std::string &message) {
  size_t cause = message.find(": "), labels = message.find(BEFORE_LABELS);
  if (labels == message.npos) return message;
  return message.substr(labels + BEFORE_LABELS.size()) + message.substr(cause, labels - cause);
}

void raise_if_requirement(const std::string &message) {
  size_t labels = message.find(BEFORE_LABELS);
  size_t last = message.rfind(std::string(BETWEEN_LABELS) + REQUIREMENT);
  if (labels == message.npos || last == message.npos) return;
  labels += BEFORE_LABELS.size();
  TORCH_CHECK(false, message.substr(labels, last - labels), ' ',
              message.substr(last + BETWEEN_LABELS.size()));
}

} // namespace

void raise_failure() {
  lt_status status = lt_last_status();
  std::string message = lt_last_error();
  if (status == LT_ERROR_INDEX) raise_if_requirement(message);
  TORCH_CHECK_INDEX(status != LT_ERROR_INDEX && status != LT_ERROR_AXIS, reworded(message));
  TORCH_CHECK_WITH(OutOfMemoryError, status != LT_ERROR_MEMORY, message);
  TORCH_CHECK(false, status == LT_ERROR_NAN ? reworded(message) : message);
}

void raise_bad_index(const std::string &op, int64_t index, int64_t extent) {
  std::string message =
      c10::str(op, ": index ", index, " is out of bounds for a dimension with size ", extent);
  TORCH_CHECK(op != "aten::gather" && op != "aten::one_hot" && !op.starts_with("aten::scatter"),
              message);
  TORCH_CHECK_INDEX(false, message);
}

std::string users_line() {
  char place[LOCATION_CAPACITY] = "";
  if (lt_location_callback callback = locate) callback(place, sizeof place, nullptr);
  return place[0] ? " at " + std::string(place) : "";
}

TORCH_LIBRARY_FRAGMENT(lazytensor, library) {
  library.def("set_location_callback",
              [](int64_t address) { locate = reinterpret_cast<lt_location_callback>(address); });
}

} // namespace lt
