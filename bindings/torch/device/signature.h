// What PyTorch makes of a call's arguments: its errors, the common dtype, and each result's dtype,
// shape and strides.
#pragma once

#include "device/boxed.h"
#include "lowerings/table.h"

#include <ATen/core/dispatch/Dispatcher.h>

namespace lt {

struct Expectation {
  struct Result {
    c10::ScalarType type;
    c10::DimVector sizes, strides;
  };

  c10::ScalarType common = c10::ScalarType::Undefined; // of the operands that are promoted
  c10::SmallVector<Result, 1> results;                 // if the op has a meta kernel
  bool knows_shapes = true; // otherwise only the order of the strides holds
};

// A functional op, with the traits of its row.
class Signature {
public:
  Signature(const c10::OperatorHandle &op, unsigned traits);

  size_t argument_count() const {
    return op_.schema().arguments().size();
  }
  const std::string &name() const {
    return op_.schema().name();
  }
  const std::string &name_of(size_t argument) const {
    return op_.schema().arguments()[argument].name();
  }
  bool has(Trait trait) const {
    return lt::has(traits_, trait);
  }
  bool promotes(size_t argument) const {
    return promoted_ >> argument & 1;
  }

  // Raises what the meta kernel raises. Call it under a Recording.
  std::shared_ptr<const Expectation> expect(Boxed arguments) const;

  // Of the result with this index. Empty means row-major.
  c10::DimVector strides_of(Boxed arguments, const Expectation &expectation, size_t index,
                            Value result) const;

private:
  Expectation work_out(Boxed arguments) const;
  c10::ScalarType common_type(Boxed arguments) const;

  c10::OperatorHandle op_;
  unsigned traits_;
  uint64_t promoted_ = 0; // a bit for each argument
  bool has_meta_;
};

// Ends a call of an out= op at once, if all that is wanted is what its meta kernel has just done.
bool skip_for_meta(const c10::OperatorHandle &op, c10::Stack &stack);

} // namespace lt
