// The dispatcher's boxed arguments.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

namespace lt {

using Boxed = c10::ArrayRef<c10::IValue>;

inline bool is_tensor(const c10::IValue &argument) {
  return argument.isTensor() && argument.toTensor().defined();
}

// Those in lists too.
void for_each_tensor(Boxed arguments, auto visit) {
  for (const c10::IValue &argument : arguments)
    for (const c10::IValue &item : argument.isList() ? argument.toListRef() : Boxed(argument))
      if (is_tensor(item)) visit(item.toTensor());
}

} // namespace lt
