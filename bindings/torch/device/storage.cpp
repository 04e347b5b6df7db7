// The cells behind PyTorch's storages, and the views of them that ops read and write.
#include "device/storage.h"

#include <ATen/EmptyTensor.h>

#include <algorithm>
#include <list>

namespace lt {
namespace {

struct Cell {
  lt_tensor *base = nullptr; // row-major, of any shape; none until its dtype is known
  std::list<Cell>::iterator place;
};

// Never destroyed, since tensors can outlive static objects.
std::recursive_mutex &cells_mutex = *new std::recursive_mutex;
std::list<Cell> &cells = *new std::list<Cell>;

void free_cell(void *pointer) {
  std::lock_guard lock(cells_mutex);
  Cell *cell = static_cast<Cell *>(pointer);
  lt_release(cell->base);
  cells.erase(cell->place);
}

Cell &cell_of(const c10::Storage &storage) {
  if (Cell *cell = storage.data_ptr().cast_context<Cell>(free_cell)) return *cell;
  // Pickling reads and writes a storage through a second one, made from its bare address.
  auto cell = std::ranges::find(cells, storage.data(), [](Cell &c) -> const void * { return &c; });
  TORCH_CHECK(cell != cells.end(), "this storage was not allocated by the lt device");
  return *cell;
}

void replace_base(Cell &cell, Value base) {
  lt_retain(base);
  lt_release(cell.base);
  cell.base = base;
}

Value flat(Value x) {
  return reshape(x, {-1});
}

Value empty(const Ints &shape, lt_dtype dtype) {
  return lt_empty(LIST(shape), dtype, device);
}

// The same bytes as another dtype. Only the cases that are not rare avoid the host.
Value reinterpret(Value base, lt_dtype dtype) {
  size_t from = lt_dtype_size(base.dtype()), to = lt_dtype_size(dtype);
  bool is_complex = dtype >= LT_COMPLEX64;
  if (from == to && !is_complex && !base.is_complex() && dtype != LT_BOOL &&
      base.dtype() != LT_BOOL)
    return lt_bitcast(base, dtype);
  if (base.is_complex() && Value(lt_real(base)).dtype() == dtype) {
    lt_tensor *parts[] = {lt_real(flat(base)), lt_imag(flat(base))};
    return lt_stack(LIST(parts), -1);
  }
  if (is_complex && base.is_inexact() && !base.is_complex() && to == 2 * from) {
    Value pairs = reshape(narrow(flat(base), 0, base.size() / 2 * 2), {base.size() / 2, 2});
    return lt_complex(lt_select(pairs, 1, 0), lt_select(pairs, 1, 1));
  }
  std::vector<char> bytes(base.size() * from + to - 1);
  check(lt_to_host(base, LIST(bytes)));
  int64_t count = int64_t(bytes.size() / to);
  return lt_from_host(bytes.data(), dtype, &count, 1, device);
}

bool is_whole_storage(const at::TensorBase &tensor) {
  return tensor.storage_offset() == 0 && tensor.nbytes() == tensor.storage().nbytes() &&
         tensor.is_non_overlapping_and_dense();
}

Value view_of(Value base, const at::TensorBase &tensor) {
  c10::IntArrayRef shape(lt_tensor_shape(base), base.rank());
  if (tensor.storage_offset() == 0 && tensor.sizes() == shape && tensor.is_contiguous())
    return base;
  return lt_as_strided(base, LIST(tensor.sizes()), LIST(tensor.strides()), tensor.storage_offset());
}

// `values` in the order in which a dense tensor keeps its elements.
Value in_storage_order(Value values, const at::TensorBase &tensor) {
  if (tensor.sizes() != c10::IntArrayRef(lt_tensor_shape(values), values.rank()))
    values = lt_broadcast_to(values, LIST(tensor.sizes()));
  if (tensor.is_contiguous()) return values;
  Ints axes = range(0, tensor.dim());
  std::ranges::stable_sort(axes, std::greater(), [&](int64_t axis) { return tensor.stride(axis); });
  return lt_permute_dims(values, LIST(axes));
}

constexpr std::pair<lt_dtype, c10::ScalarType> dtypes[] = {
    {LT_FLOAT32, c10::kFloat},
    {LT_INT64, c10::kLong},
    {LT_BOOL, c10::kBool},
    {LT_FLOAT64, c10::kDouble},
    {LT_FLOAT16, c10::kHalf},
    {LT_BFLOAT16, c10::kBFloat16},
    {LT_INT8, c10::kChar},
    {LT_INT16, c10::kShort},
    {LT_INT32, c10::kInt},
    {LT_UINT8, c10::kByte},
    {LT_UINT16, c10::kUInt16},
    {LT_UINT32, c10::kUInt32},
    {LT_UINT64, c10::kUInt64},
    {LT_COMPLEX64, c10::kComplexFloat},
    {LT_COMPLEX128, c10::kComplexDouble},
};

} // namespace

Recording::Recording() : lock_(cells_mutex) {
  if (lt_scope_begin() != LT_OK) raise_failure();
}

Recording::~Recording() {
  lt_scope_end();
}

void raise_failure() {
  lt_status status = lt_last_status();
  TORCH_CHECK_INDEX(status != LT_ERROR_INDEX && status != LT_ERROR_AXIS, lt_last_error());
  TORCH_CHECK_WITH(OutOfMemoryError, status != LT_ERROR_MEMORY, lt_last_error());
  TORCH_CHECK(false, lt_last_error());
}

lt_dtype to_dtype(c10::ScalarType type) {
  for (auto [ours, theirs] : dtypes)
    if (theirs == type) return ours;
  throw Unsupported();
}

c10::ScalarType to_scalar_type(lt_dtype dtype) {
  return std::ranges::find(dtypes, dtype, &std::pair<lt_dtype, c10::ScalarType>::first)->second;
}

c10::DataPtr allocate_cell() {
  std::lock_guard lock(cells_mutex);
  Cell *cell = &cells.emplace_back();
  cell->place = std::prev(cells.end());
  return {cell, cell, free_cell, c10::Device(DEVICE_TYPE, 0)};
}

Value read_storage(const at::TensorBase &tensor) {
  Cell &cell = cell_of(tensor.storage());
  lt_dtype dtype = to_dtype(tensor.scalar_type());
  if (!cell.base) {
    int64_t count = int64_t(tensor.storage().nbytes() / tensor.itemsize());
    replace_base(cell, empty(is_whole_storage(tensor) ? tensor.sizes().vec() : Ints{count}, dtype));
  }
  if (lt_tensor_dtype(cell.base) == dtype) return cell.base;
  // PyTorch saves and loads storages as bytes. The dtype to keep is the other one.
  Value other = reinterpret(cell.base, dtype);
  if (lt_tensor_dtype(cell.base) == LT_UINT8 && dtype != LT_BOOL) replace_base(cell, other);
  return other;
}

Value read(const at::TensorBase &tensor) {
  return view_of(read_storage(tensor), tensor);
}

void write(const at::TensorBase &tensor, Value values) {
  Cell &cell = cell_of(tensor.storage());
  lt_dtype dtype = to_dtype(tensor.scalar_type());
  if (is_whole_storage(tensor))
    return replace_base(cell, lt_copy(in_storage_order(cast(values, dtype), tensor)));
  Value base = read_storage(tensor);
  check(lt_assign(view_of(base, tensor), values));
  replace_base(cell, base);
}

at::TensorBase wrap(Value values) {
  c10::IntArrayRef shape(lt_tensor_shape(values), values.rank());
  at::TensorBase tensor = at::detail::empty_generic(
      shape, device_allocator(), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
      to_scalar_type(values.dtype()), std::nullopt);
  bool is_row_major = lt_tensor_offset(values) == 0 &&
                      tensor.strides() == c10::IntArrayRef(lt_tensor_strides(values), shape.size());
  replace_base(cell_of(tensor.storage()),
               is_row_major && !values.is_weak() ? values : Value(lt_copy(values)));
  return tensor;
}

void resize_storage(const c10::Storage &storage, size_t bytes) {
  Cell &cell = cell_of(storage);
  if (lt_tensor_size(cell.base) > 0) {
    Value old = flat(cell.base);
    size_t itemsize = lt_dtype_size(old.dtype());
    int64_t widths[] = {0, int64_t((bytes + itemsize - 1) / itemsize) - old.size()};
    replace_base(cell, lt_pad(old, LIST(widths), LT_PAD_MODE_CONSTANT, nullptr));
  } else {
    lt_release(std::exchange(cell.base, nullptr));
  }
  storage.set_nbytes(bytes);
}

void set_layout(const at::TensorBase &tensor, c10::IntArrayRef sizes, c10::IntArrayRef strides) {
  at::detail::check_size_nonnegative(sizes);
  size_t itemsize = tensor.itemsize(), offset = tensor.storage_offset();
  size_t bytes = strides.empty()
                     ? at::detail::computeStorageNbytesContiguous(sizes, itemsize, offset)
                     : at::detail::computeStorageNbytes(sizes, strides, itemsize, offset);
  if (bytes > tensor.storage().nbytes() && std::ranges::count(sizes, 0) == 0)
    resize_storage(tensor.storage(), bytes);
  if (strides.empty()) return tensor.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides);
}

void start_all() {
  std::vector<lt_tensor *> pending;
  for (const Cell &cell : cells)
    if (lt_tensor_is_pending(cell.base)) pending.push_back(cell.base);
  check(lt_eval(LIST(pending)));
  check(lt_sync());
}

} // namespace lt
