// Keys' cubic kernel, which weighs the four samples around a point.
#pragma once

#include "lowerings/value.h"

namespace lt {

struct Cubic {
  double a = -0.75; // PyTorch's parameter, except with antialiasing

  // At a distance from 0 to 1.
  Value near(Value d) const {
    return ((a + 2) * d - (a + 3)) * d * d + 1;
  }

  // From 1 to 2.
  Value far(Value d) const {
    return ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
  }

  Value operator()(Value d) const {
    return where(d < 1, near(d), where(d < 2, far(d), 0));
  }
};

} // namespace lt
