// Registers each row of the table, with the out= and in-place variants that the schemas imply.
#include "device/kernel.h"

#include <torch/library.h>

#include <map>
#include <sstream>

namespace lt {
namespace {

bool writes_first_argument(const c10::FunctionSchema &schema) {
  const c10::AliasInfo *alias = schema.arguments().at(0).alias_info();
  return alias && alias->isWrite();
}

// Whether `variant` takes the arguments of `functional`, and writes its results somewhere.
bool is_variant(const c10::FunctionSchema &variant, const c10::FunctionSchema &functional) {
  const std::vector<c10::Argument> &theirs = variant.arguments(), &ours = functional.arguments();
  size_t outs = std::ranges::count_if(theirs, &c10::Argument::is_out);
  if (theirs.size() - outs != ours.size() ||
      variant.returns().size() != functional.returns().size())
    return false;
  for (size_t i = 0; i < ours.size(); i++)
    if (*theirs[i].real_type() != *ours[i].real_type()) return false;
  return outs > 0 || (variant.name() != functional.name() && writes_first_argument(variant));
}

c10::OperatorHandle find(const std::string &overload) {
  size_t dot = std::min(overload.find('.'), overload.size());
  std::string name = "aten::" + overload.substr(0, dot), suffix = overload.substr(dot);
  return c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(),
                                                        suffix.c_str() + !suffix.empty());
}

class Registrar {
public:
  explicit Registrar(torch::Library &library) : library_(library) {
    for (const c10::OperatorName &name : dispatcher_.getAllOpNames())
      if (auto op = dispatcher_.findSchema(name)) by_name_.emplace(name.name, *op);
  }

  void add(const std::string &overload, const Row &row) {
    c10::OperatorHandle op = find(overload);
    const std::string &name = op.schema().name();
    add_kernel(row, op, op);
    for (const std::string &relative : {name, name + "_"})
      for (auto [it, end] = by_name_.equal_range(relative); it != end; ++it)
        if (is_variant(it->second.schema(), op.schema())) add_kernel(row, op, it->second);
  }

private:
  void add_kernel(const Row &row, const c10::OperatorHandle &functional,
                  const c10::OperatorHandle &op) {
    // Autograd differentiates these through their parts, and a kernel would hide them.
    if (op.hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd)) return;
    auto kernel = std::make_unique<Kernel>(row, functional, op.schema());
    library_.impl(c10::toString(op.operator_name()).c_str(),
                  torch::CppFunction::makeFromBoxedFunctor(std::move(kernel)));
  }

  torch::Library &library_;
  c10::Dispatcher &dispatcher_ = c10::Dispatcher::singleton();
  std::multimap<std::string, c10::OperatorHandle> by_name_;
};

void add_composites(torch::Library &library) {
  for (const Row &row : composite_table())
    library.impl(row.overloads, torch::CppFunction::makeFromBoxedFunctor(
                                    std::make_unique<CompositeKernel>(row, find(row.overloads))));
}

} // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Registrar registrar(library);
  for (auto table :
       {activation_table, attention_table, convolution_table, creation_table, elementwise_table,
        filtering_table, indexing_table, linear_algebra_table, loss_table, normalization_table,
        optimizer_table, pooling_table, product_table, recurrent_table, reduction_table,
        resizing_table, sampling_table, shape_table, windows_table})
    for (const Row &row : table()) {
      std::istringstream overloads(row.overloads);
      for (std::string overload; overloads >> overload;)
        registrar.add(overload, row);
    }
  add_composites(library);
  // Its composition refuses devices that it does not know.
  library.impl("mode.values", torch::CppFunction::makeFromBoxedFunction<fall_back>());
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
  add_composites(library);
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<fall_back>());
}

} // namespace lt
