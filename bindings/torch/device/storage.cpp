// The cells behind PyTorch's storages, and the views of them that ops read and write.
#include "device/storage.h"

#include <ATen/EmptyTensor.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <list>

namespace lt {
namespace {

struct Cell {
  lt_tensor *base = nullptr; // contiguous, of any shape; none until its dtype is known
  std::optional<Reordering> reordering;
  bool is_row_major = false; // with a reordering, which of its two forms `base` is in
  std::optional<Origin> origin;
  c10::Storage original; // for a row-major alias, whose own cell holds nothing else
  std::list<Cell>::iterator place;
};

// Never destroyed, since tensors can outlive static objects.
std::recursive_mutex &recording_mutex = *new std::recursive_mutex;
std::list<Cell> &cells = *new std::list<Cell>;

// Guards the list alone. Python frees tensors with its own lock held, which a thread that is
// recording may need in order to explain something.
std::mutex &list_mutex = *new std::mutex;

void free_cell(void *pointer) {
  std::list<Cell> freed;
  {
    std::lock_guard lock(list_mutex);
    freed.splice(freed.end(), cells, static_cast<Cell *>(pointer)->place);
  }
  lt_release(freed.front().base);
}

Cell &own_cell(const c10::Storage &storage) {
  if (Cell *cell = storage.data_ptr().cast_context<Cell>(free_cell)) return *cell;
  // Pickling reads and writes a storage through a second one, made from its bare address.
  std::lock_guard lock(list_mutex);
  auto cell = std::ranges::find(cells, storage.data(), [](Cell &c) -> const void * { return &c; });
  TORCH_CHECK(cell != cells.end(), "this storage was not allocated by the lt device");
  return *cell;
}

bool is_alias(const c10::Storage &storage) {
  return bool(own_cell(storage).original);
}

Cell &cell_of(const c10::Storage &storage) {
  Cell &own = own_cell(storage);
  if (!own.original) return own;
  Cell &shared = own_cell(own.original);
  TORCH_CHECK(shared.reordering, "the tensor that this one is a view of has been resized");
  return shared;
}

void replace_base(Cell &cell, Value base) {
  lt_retain(base);
  lt_release(cell.base);
  cell.base = base;
}

void set_form(Cell &cell, bool is_row_major) {
  if (!cell.reordering || cell.is_row_major == is_row_major) return;
  if (cell.base)
    replace_base(cell, is_row_major ? cell.reordering->to_row_major(cell.base)
                                    : cell.reordering->to_storage_order(cell.base));
  cell.is_row_major = is_row_major;
}

Value flat(Value x) {
  return reshape(x, {-1});
}

Value uninitialized(const Ints &shape, lt_dtype dtype) {
  return lt_empty(LIST(shape), dtype, device);
}

// The same bytes as another dtype. Only the cases that are not rare avoid the host.
Value reinterpreted(Value base, lt_dtype dtype) {
  if (base.dtype() == dtype) return base;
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

bool has_shape(Value values, c10::IntArrayRef shape) {
  return shape == c10::IntArrayRef(lt_tensor_shape(values), values.rank());
}

Value view_of_base(Value base, const at::TensorBase &tensor) {
  if (tensor.storage_offset() == 0 && tensor.is_contiguous() && has_shape(base, tensor.sizes()))
    return base;
  return lt_as_strided(base, LIST(tensor.sizes()), LIST(tensor.strides()), tensor.storage_offset());
}

// None if the tensor has to be read from the storage's own order.
Value view_of_row_major(Cell &cell, const at::TensorBase &tensor) {
  if (!cell.base || !cell.reordering || !cell.is_row_major || is_alias(tensor.storage())) return {};
  if (cell.reordering->describes(tensor) && has_shape(cell.base, tensor.sizes())) return cell.base;
  std::optional<View> view = cell.reordering->in_row_major(tensor);
  if (!view) return {};
  return lt_as_strided(cell.base, LIST(tensor.sizes()), LIST(view->strides), view->offset);
}

// Whether no two axes of a view have changed places.
bool is_in_order(Value values) {
  int64_t last = INT64_MAX;
  for (int64_t axis = 0; axis < values.rank(); axis++) {
    int64_t stride = lt_tensor_strides(values)[axis];
    if (stride != 0 && values.extent(axis) > 1 && stride > std::exchange(last, stride))
      return false;
  }
  return true;
}

void write_whole(Cell &cell, const at::TensorBase &tensor, Value values) {
  if (!has_shape(values, tensor.sizes())) values = lt_broadcast_to(values, LIST(tensor.sizes()));
  if (!cell.base && !is_in_order(values)) cell.reordering.reset();
  bool is_own = !is_alias(tensor.storage());
  bool stays = is_own && cell.reordering && cell.reordering->describes(tensor);
  if (!stays && !tensor.is_contiguous()) {
    Ints order = order_of(tensor.strides());
    values = lt_permute_dims(values, LIST(order));
  }
  values = cast(values, to_dtype(tensor.scalar_type()));
  if (cell.reordering) values = reinterpreted(values, to_dtype(cell.reordering->type()));
  replace_base(cell, lt_copy(values));
  cell.is_row_major = stays || !is_own;
}

void set_origin(Cell &cell, std::optional<Bounds> bounds) {
  cell.origin.reset();
  if (bounds) cell.origin = {*bounds, lt_tensor_size(cell.base)};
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

Recording::Recording() : lock_(recording_mutex) {
  if (lt_scope_begin() != LT_OK) raise_failure();
}

Recording::~Recording() {
  lt_scope_end();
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
  std::lock_guard lock(list_mutex);
  Cell *cell = &cells.emplace_back();
  cell->place = std::prev(cells.end());
  return {cell, cell, free_cell, c10::Device(DEVICE_TYPE, 0)};
}

Value read_storage(const at::TensorBase &tensor) {
  Cell &cell = cell_of(tensor.storage());
  lt_dtype dtype = to_dtype(tensor.scalar_type());
  if (!cell.base) {
    c10::ScalarType type = cell.reordering ? cell.reordering->type() : tensor.scalar_type();
    int64_t count = int64_t(tensor.storage().nbytes() / c10::elementSize(type));
    bool has_same_shape = is_whole_storage(tensor) && type == tensor.scalar_type();
    replace_base(
        cell, uninitialized(has_same_shape ? tensor.sizes().vec() : Ints{count}, to_dtype(type)));
  }
  set_form(cell, is_alias(tensor.storage()));
  if (lt_tensor_dtype(cell.base) == dtype) return cell.base;
  // PyTorch saves and loads storages as bytes. The dtype to keep is the other one.
  Value other = reinterpreted(cell.base, dtype);
  if (lt_tensor_dtype(cell.base) == LT_UINT8 && dtype != LT_BOOL && !cell.reordering &&
      tensor.storage().nbytes() % tensor.itemsize() == 0) {
    replace_base(cell, other);
    if (cell.origin) set_origin(cell, Bounds::unknown());
  }
  return other;
}

Value read(const at::TensorBase &tensor) {
  Value view = view_of_row_major(cell_of(tensor.storage()), tensor);
  if (!view) view = view_of_base(read_storage(tensor), tensor);
  return view.from(origin_of(tensor));
}

Origin *origin_of(const at::TensorBase &tensor) {
  Cell &cell = cell_of(tensor.storage());
  bool is_known = cell.origin && to_scalar_type(lt_tensor_dtype(cell.base)) == tensor.scalar_type();
  return is_known ? &*cell.origin : nullptr;
}

void write(const at::TensorBase &tensor, Value values, std::optional<Bounds> bounds) {
  Cell &cell = cell_of(tensor.storage());
  if (is_whole_storage(tensor)) {
    write_whole(cell, tensor, values);
    return set_origin(cell, bounds);
  }
  if (cell.base && !origin_of(tensor)) bounds.reset();
  if (cell.origin && bounds) bounds->add(cell.origin->bounds);
  if (Value view = view_of_row_major(cell, tensor)) {
    check(lt_assign(view, values));
  } else {
    Value base = read_storage(tensor);
    check(lt_assign(view_of_base(base, tensor), values));
    replace_base(cell, cell.reordering ? reinterpreted(base, lt_tensor_dtype(cell.base)) : base);
  }
  set_origin(cell, bounds);
}

at::TensorBase wrap(Value values, c10::IntArrayRef strides, std::optional<Bounds> bounds) {
  c10::IntArrayRef shape(lt_tensor_shape(values), values.rank());
  at::TensorBase tensor = at::detail::empty_generic(
      shape, device_allocator(), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
      to_scalar_type(values.dtype()), std::nullopt);
  bool is_contiguous = lt_tensor_offset(values) == 0 &&
                       tensor.strides().equals({lt_tensor_strides(values), shape.size()});
  if (!strides.empty() && strides != tensor.strides()) {
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(shape, strides);
    allow_reordering(tensor);
  }
  Cell &cell = cell_of(tensor.storage());
  replace_base(cell, is_contiguous && !values.is_weak() ? values : Value(lt_copy(values)));
  set_origin(cell, bounds);
  return tensor;
}

void allow_reordering(const at::TensorBase &tensor) {
  if (tensor.is_contiguous() || !is_whole_storage(tensor)) return;
  Cell &cell = own_cell(tensor.storage());
  cell.reordering.emplace(tensor);
  cell.is_row_major = true;
}

at::TensorBase row_major_alias(const at::TensorBase &tensor) {
  const std::optional<Reordering> &reordering = own_cell(tensor.storage()).reordering;
  std::optional<View> view = reordering ? reordering->in_row_major(tensor) : std::nullopt;
  if (!view) return {};
  read(tensor);
  c10::Storage storage(c10::Storage::use_byte_size_t(), tensor.storage().nbytes(), allocate_cell());
  own_cell(storage).original = tensor.storage();
  at::TensorBase alias = at::detail::make_tensor_base<c10::TensorImpl>(
      c10::TensorImpl::VIEW, std::move(storage), tensor.key_set(), tensor.dtype());
  alias.unsafeGetTensorImpl()->set_sizes_and_strides(tensor.sizes(), view->strides, view->offset);
  return alias;
}

void resize_storage(const c10::Storage &storage, size_t bytes) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  Cell &cell = cell_of(storage);
  set_form(cell, false);
  cell.reordering.reset();
  cell.origin.reset();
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

// Those that are started come last. They are listed so that a wait covers other threads' work.
void start_all() {
  std::vector<lt_tensor *> live;
  {
    std::lock_guard lock(list_mutex);
    for (const Cell &cell : cells)
      if (cell.base) live.push_back(lt_retain(cell.base));
  }
  auto release = c10::make_scope_exit([&] { std::ranges::for_each(live, lt_release); });
  std::stable_partition(live.begin(), live.end(), lt_tensor_is_pending);
  check(lt_eval(LIST(live)));
  check(lt_sync());
}

} // namespace lt
