// The strides that PyTorch's CPU kernels give the results of ops that have no meta kernel.
#pragma once

#include "device/boxed.h"
#include "lowerings/table.h"

namespace lt {

constexpr unsigned STRIDE_TRAITS = LIKE_OPERANDS | LIKE_FIRST | LIKE_QUERY | FORMAT_OF_FIRST |
                                   FORMAT_OF_SECOND | FORMAT_OF_THIRD | TRANSFORMS | AS_GIVEN;

// Empty means row-major.
c10::DimVector strides_by_traits(unsigned traits, Boxed arguments, Value result);

// With no gaps, and in the order of `strides`. Empty if that has another rank.
c10::DimVector dense_strides(c10::IntArrayRef shape, c10::IntArrayRef strides);

} // namespace lt
